"""What the tests need of the machine: other programs, and ports for them."""

import os
import secrets
import shutil
import socket
from contextlib import suppress

import pytest


def unavailable(reason):
    """Skips the test, or fails it in CI, where nothing may skip."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(*names):
    """The path of the first that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or unavailable(f"`{names[0]}` is not on PATH")


def free_port():
    """From below the range of outgoing connections, one of which could take it before the server starts."""
    for _ in range(100):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", 12_000 + secrets.randbelow(20_000)))
            return probe.getsockname()[1]
    raise RuntimeError("No port is free")
