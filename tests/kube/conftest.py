import uuid

import pytest

from tests.support.proxy import fault_proxy
from tidegate.kube.client import connect


@pytest.fixture
async def namespace(plane):
    name = f"kube-{uuid.uuid4().hex[:8]}"
    await plane.client.create("/api/v1/namespaces", {"metadata": {"name": name}})
    return name


@pytest.fixture
def maps(namespace):
    """The path of this test's ConfigMaps."""
    return f"/api/v1/namespaces/{namespace}/configmaps"


@pytest.fixture
async def proxy(plane, tmp_path):
    async with fault_proxy(plane, tmp_path) as running:
        yield running


@pytest.fixture
async def client(proxy):
    async with connect(proxy.kubeconfig) as connected:
        yield connected
