"""A sweep tries one thing on every type or case. `make sweep` runs all of it, and `make test` a seeded sample."""

import hashlib
import os

IS_SWEEP = bool(os.environ.get("SWEEP"))


def sample(names, size):
    """A name's place in the draw is fixed, so that a new name changes at most one of the chosen."""
    if IS_SWEEP:
        return list(names)
    drawn = sorted(names, key=lambda name: hashlib.sha256(str(name).encode()).digest())[:size]
    return [name for name in names if name in drawn]
