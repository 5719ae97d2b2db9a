"""The configuration files of containerd, the pods' network, the kubelet and CoreDNS."""

import json

from tests.node.machine import layout
from tests.node.machine.images import IDLE_IMAGE

VOLUME_PLUGINS = "/var/lib/volume-plugins"  # by default in /usr, which is read-only


def _write(name, text):
    file = layout.HOME / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    return file


def containerd_file(debian):
    network = _network_file()
    text = f"""
        version = 2

        [plugins."io.containerd.internal.v1.opt"]
        path = "/var/lib/containerd-opt"

        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{IDLE_IMAGE}"
        # Root in a container or a small virtual machine may have none of these.
        disable_apparmor = true
        disable_hugetlb_controller = true
        restrict_oom_score_adj = true

        [plugins."io.containerd.grpc.v1.cri".cni]
        bin_dir = "{debian / "usr/lib/cni"}"
        conf_dir = "{network.parent}"
    """
    return _write("containerd.toml", text)


def _network_file():
    addresses = {"type": "host-local", "subnet": layout.POD_RANGE, "routes": [{"dst": layout.SERVICE_RANGE}]}
    bridge = {"type": "bridge", "bridge": layout.BRIDGE, "isGateway": True, "ipam": addresses}
    return _write("network/pods.conflist", json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}))


def kubelet_file():
    configuration = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "volumePluginDir": VOLUME_PLUGINS,
        "clusterDomain": "cluster.local",
        "clusterDNS": [layout.ADDRESS],
        "resolvConf": "",  # pods get none of the machine's name servers
        # The API server has no certificate to show for `kubectl logs`. Only the node's own network can call.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        # Take the machine as it is: it may have swap, and root may not be allowed to lower a score.
        "failSwapOn": False,
        "oomScoreAdj": 0,
        # No image can be pulled, so none may be removed.
        "imageGCHighThresholdPercent": 100,
    }
    return _write("kubelet.json", json.dumps(configuration))


def coredns_file():
    """CoreDNS knows the cluster's names, and forwards nothing."""
    text = f"""
        . {{
            bind {layout.ADDRESS}
            kubernetes cluster.local in-addr.arpa ip6.arpa {{
                kubeconfig {layout.KUBECONFIG} sandbox
            }}
        }}
        """
    return _write("Corefile", text)
