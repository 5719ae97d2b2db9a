"""Finds and starts Chromium. As a program, it fails if none is installed."""

import contextlib
import os
import shutil
import sys

from playwright.async_api import async_playwright

NAMES = (os.environ.get("TIDEGATE_CHROMIUM", "chromium"), "google-chrome", "chromium-browser")
INSTALLED = next(filter(None, map(shutil.which, NAMES)), None)
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextlib.asynccontextmanager
async def chromium():
    """The installed one, or else the one that `playwright install chromium` has fetched."""
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=INSTALLED, args=[ONLY_LOOPBACK, "--disable-quic"])


if __name__ == "__main__":
    sys.exit(INSTALLED is None)
