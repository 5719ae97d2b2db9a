"""Tidegate admits Kubernetes Jobs into quota-limited queues, and resizes them as room comes and goes."""

__all__ = ["api", "manifests"]  # the public packages; see docs/python.md
