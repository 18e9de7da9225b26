"""Installs programs from conda-forge."""

import fcntl
from collections.abc import Sequence
from pathlib import Path


def is_installed(prefix: Path) -> bool:
    return (prefix / ".installed").exists()


def install(specs: Sequence[str], prefix: Path) -> None:
    """Install once: concurrent callers wait, and an interrupted install is done again."""
    import asyncio

    import rattler

    async def solve_and_link() -> None:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_installed(prefix):
            asyncio.run(solve_and_link())
            (prefix / ".installed").touch()
