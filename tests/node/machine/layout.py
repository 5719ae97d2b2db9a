"""Where the node keeps its files, and the addresses inside its network namespace."""

from tidegate.sandbox.programs import cache_folder

HOME = cache_folder() / "node"  # exists only while a node is up
LOCK = cache_folder() / "node.lock"
IMAGES = HOME / "images"
READY = HOME / "ready"
KUBECONFIG = HOME / "kubeconfig"
PROXY_PID = HOME / "kube-proxy.pid"

INSIDE = "TIDEGATE_NODE"  # a variable that is set only in the node's namespaces
COVERED = ("/run", "/var/lib", "/var/log")  # the node sees empty folders there

NAME = "node"
BRIDGE = "pods0"
ADDRESS = "10.200.0.1"
POD_RANGE = "10.200.0.0/24"
SERVICE_RANGE = "10.96.0.0/24"  # the sandbox's
GPU = "nvidia.com/gpu"
