"""A real local control plane with simulated nodes, for the demo and the tests.

`plane` starts etcd and Kubernetes, which `programs` downloads, as `processes` that end when we do. `node` stands in
for the kubelet, and `controller` runs Tidegate beside them.
"""
