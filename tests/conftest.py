"""Fixtures for every test that needs a real control plane. Each pytest process starts one, when first asked."""

import pytest

from tidegate.sandbox.plane import control_plane


@pytest.fixture(scope="session")
async def plane(tmp_path_factory):
    async with control_plane(tmp_path_factory.mktemp("plane")) as running:
        yield running
