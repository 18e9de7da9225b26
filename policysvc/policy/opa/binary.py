"""Finds the `opa` program, or installs it once."""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from policysvc.model.errors import OpaUnavailable

PACKAGE = "opa=1.17"


def is_at_hand() -> bool:
    """Tell whether `opa_binary` needs no download."""
    from policysvc.policy.opa import conda

    return bool(shutil.which("opa")) or conda.is_installed(_prefix())


@cache
def opa_binary() -> Path:
    if on_path := shutil.which("opa"):
        return Path(on_path)

    from policysvc.policy.opa import conda

    prefix = _prefix()
    if not conda.is_installed(prefix):
        print(f"Installing OPA from conda-forge into {prefix} (first run only)...", file=sys.stderr, flush=True)
        try:
            conda.install(PACKAGE, prefix)
        except (conda.InstallError, OSError) as error:
            raise OpaUnavailable(
                f"OPA is not on PATH and could not be installed from conda-forge ({error}). "
                "If this machine is offline, put OPA 1.x on PATH or set POLICYSVC_OPA_URL."
            ) from error
    return prefix / "bin" / "opa"


def opa_environment() -> dict[str, str]:
    """Return the environment for any `opa` process. It lacks our own settings, which hold secrets."""
    return {name: value for name, value in os.environ.items() if not name.startswith("POLICYSVC_")}


def _prefix() -> Path:
    return user_cache_path("policysvc") / PACKAGE.replace("=", "-")
