"""Tidegate admits Kubernetes Jobs into quota-limited queues, and resizes them as room comes and goes."""
