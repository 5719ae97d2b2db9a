"""Benchmarks: `core` times the scheduler alone, and `cluster` the controller on a real API server."""
