"""The controller that tests share. It is started again only when one wants other settings, or has stopped it."""

from tests.support.view import World
from tidegate.sandbox.controller import CONTROLLER, ControllerProcess


class SharedController:
    def __init__(self, plane):
        self.plane = plane
        self.world = None
        self._process = ControllerProcess(plane)
        self._settings = {}
        self._running_as = None  # (settings, kubeconfig), or None once stopped
        self._read = 0

    async def ensure(self, settings):
        self._settings = settings
        if self._running_as != (settings, None):
            await self.start()
        self.world = self.world or World(self.plane)

    async def start(self, kubeconfig=None):
        self._running_as = None
        await self._process.start(self._settings, kubeconfig=kubeconfig)
        self._running_as = self._settings, kubeconfig

    def kill(self):
        self._running_as = None
        self._process.kill()

    def log(self):
        return self._process.log.read_text()

    def assert_sound(self):
        """It has neither ended on its own nor logged a traceback since the last look."""
        log = self.log()
        news, self._read = log[self._read :], len(log)
        if self._running_as and self.plane.processes[CONTROLLER].poll() is not None:
            self._running_as = None
            raise AssertionError(f"the controller has ended:\n{news[-4000:]}")
        assert "Traceback" not in news, news[-4000:]

    async def close(self):
        if self.world:
            await self.world.close()
