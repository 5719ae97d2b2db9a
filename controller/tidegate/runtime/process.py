"""What concerns the whole process: the event loop, logging, signals, and tasks that must not end."""

import asyncio
import contextlib
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable

import structlog
from structlog.typing import Processor

log = structlog.get_logger()

# A collection holds the event loop for as long as it walks. A young one walks about 15,000 objects. A full one walks
# the whole cache and finds next to nothing, since Jobs and Workloads form no cycles, so it is very rare.
COLLECTOR_THRESHOLDS = (5_000, 1, 20_000)

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def configure_logging(level: str, as_json: bool) -> None:
    """Log to stderr. Both formats escape what users wrote, so it cannot forge a line or drive a terminal."""
    stamp: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    render: Processor
    if as_json:
        render = structlog.processors.JSONRenderer()
    else:
        render = structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), repr_native_str=True, sort_keys=False)
    structlog.configure(
        processors=[*stamp, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=stamp))
    logging.basicConfig(handlers=[libraries], level=logging.WARNING)


def run_until_signalled(program: Callable[[], Awaitable[None]]) -> None:
    """Run `program` until SIGTERM or SIGINT cancels it. A second signal ends the process at once."""
    gc.set_threshold(*COLLECTOR_THRESHOLDS)
    try:
        with asyncio.Runner(loop_factory=_new_loop) as runner:
            runner.run(_cancelled_by_signal(program))
    except ExceptionGroup as group:
        raise _first_cause(group) from None


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


async def _cancelled_by_signal(program: Callable[[], Awaitable[None]]) -> None:
    loop = asyncio.get_running_loop()
    task = asyncio.ensure_future(program())

    def stop(number: signal.Signals) -> None:
        log.info("stopping", signal=number.name)
        for each in _STOP_SIGNALS:
            loop.remove_signal_handler(each)
            signal.signal(each, signal.SIG_DFL)
        task.cancel()

    with contextlib.suppress(NotImplementedError):  # on Windows, where the runner itself handles Ctrl-C
        for number in _STOP_SIGNALS:
            loop.add_signal_handler(number, stop, number)
    with contextlib.suppress(asyncio.CancelledError):
        await task


@contextlib.asynccontextmanager
async def supervised(name: str, work: Callable[[], Awaitable[object]]) -> AsyncIterator[None]:
    """Run `work` beside the block, and stop it afterwards. If it ends first, in any way, the block fails."""

    async def for_ever() -> None:
        try:
            await work()
        except asyncio.CancelledError:
            if task.cancelling():
                raise
        if not task.cancelling():
            raise RuntimeError(f"the task {name!r} ended, and it never should")

    async with asyncio.TaskGroup() as group:
        task = group.create_task(for_ever(), name=name)
        yield
        task.cancel()


def _first_cause(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error
