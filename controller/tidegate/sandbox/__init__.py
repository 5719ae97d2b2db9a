"""A real local control plane with a simulated node, for the demo and the tests."""
