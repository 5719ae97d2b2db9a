"""Fixtures and helpers for tests that use the sandbox."""
