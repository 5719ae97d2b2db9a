"""Tidegate admits Kubernetes Jobs into quota-limited queues, and resizes them as room comes and goes."""

from tidegate import _renamed

__all__ = ["api", "manifests"]  # the public packages; see docs/python.md

_renamed.install()
