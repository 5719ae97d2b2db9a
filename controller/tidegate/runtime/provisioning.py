"""Runs the watches that a ProvisioningRequest admission check needs, for as long as there is one."""

import asyncio
from typing import Any, NoReturn

import structlog

from tidegate.api import kinds, names
from tidegate.api.kinds import Kind
from tidegate.kube.client import Client
from tidegate.kube.errors import Forbidden, KubeError, NotFound
from tidegate.kube.watch import watch
from tidegate.runtime.event_queue import EventQueue, WatchHandler
from tidegate.state.reconciler import Reconciler

LOOK_AGAIN_AFTER = 3.0

log = structlog.get_logger()


class ProvisioningWatches:
    """Watches requests and their templates. Only Workloads behind such a check wait for these lists."""

    def __init__(self, client: Client, queue: EventQueue, reconciler: Reconciler) -> None:
        self._client = client
        self._queue = queue
        self._reconciler = reconciler
        self._store = reconciler.state.store
        self._watches: list[asyncio.Task[NoReturn]] = []

    def follow(self, group: asyncio.TaskGroup) -> None:
        """Start the watches if there is such a check. Stop them once there is none, and no request to delete."""
        catalog = self._store.catalog
        checks = catalog.all(kinds.ADMISSION_CHECK).values()
        if not any(check.spec.controller_name == names.PROVISIONING_CONTROLLER for check in checks):
            if not catalog.provisioning.by_workload:
                self.stop()
        elif not self._watches:
            self._watches = [group.create_task(self._watch(kind)) for kind in kinds.PROVISIONING]

    def stop(self) -> None:
        if self._watches:
            self._queue.put(lambda _: self._store.catalog.provisioning.listable.clear())
        while self._watches:
            self._watches.pop().cancel()

    async def _watch(self, kind: Kind[Any]) -> NoReturn:
        """Watch the kind, and say whenever it cannot be listed, as its CRD may come and go."""
        selector = f"{names.MANAGED_LABEL}=true" if kind.namespaced else ""
        handler = WatchHandler(kind, self._queue, self._reconciler)
        while True:
            try:
                await watch(self._client, kind, handler, label_selector=selector, retry=False)
            except (NotFound, Forbidden):
                self._queue.put(lambda _: self._store.set_listable(kind, False))
            except KubeError as error:
                log.warning("watch interrupted, retrying", kind=kind.kind, cause=str(error))
            await asyncio.sleep(LOOK_AGAIN_AFTER)
