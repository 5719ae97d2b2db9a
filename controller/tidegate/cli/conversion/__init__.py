"""Manifests of Volcano and of Kueue's older API, as Tidegate's."""
