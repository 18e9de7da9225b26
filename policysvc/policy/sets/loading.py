"""Loads policy sets, and keeps each one compiled on disk: compiling starts `opa` once for every file."""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from platformdirs import user_cache_path

from policysvc.bundled import bundled_path
from policysvc.model.errors import PolicyError
from policysvc.model.report import BUILTIN
from policysvc.policy.opa.binary import is_at_hand, opa_binary
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.opa.client import sidecar_url
from policysvc.policy.sets.files import list_files
from policysvc.policy.sets.policy_set import PolicySet, SetSource

MAX_CACHED_SETS = 100
_PACKAGE = Path(__file__).parents[2]
_COMPILED_SUFFIXES = (".rego", ".hcl", ".json", ".yaml", ".yml")


def load_policy_set(source: SetSource) -> PolicySet:
    """Return the set from the cache, or else compile it. It is found by a hash of all that went into it."""
    cached = _cache_file(source)
    if cached and (policies := _read(cached)):
        return policies
    from policysvc.policy.sets.compiling import compile_set

    policies = compile_set(source)
    if cached and cached == _cache_file(source):  # no file changed meanwhile
        with suppress(OSError):  # as on a read-only file system
            _write(cached, policies)
    return policies


def _cache_file(source: SetSource) -> Path | None:
    digest = hashlib.sha256()
    try:
        for part in _ingredients(source):
            digest.update(hashlib.sha256(part).digest())
    except (OSError, PolicyError):  # compiling will say what is wrong, if it matters
        return None
    return user_cache_path("policysvc") / "sets" / digest.hexdigest()


def _ingredients(source: SetSource) -> Iterator[bytes]:
    yield _package_stamp()
    yield repr((source, [folder.resolve() for folder in source.folders])).encode()
    if not source.parser_url:
        program = opa_binary().stat()
        yield repr((opa_binary(), program.st_size, program.st_mtime_ns)).encode()
    for folder in (*source.folders, bundled_path("policies") / "lib"):
        files = [file for file in list_files(folder) if file.endswith(_COMPILED_SUFFIXES)]
        yield repr(files).encode()
        yield from ((folder / file).read_bytes() for file in files)


@cache
def _package_stamp() -> bytes:
    """Return what changes with any file of policysvc: the system sets a file's change time on every write."""
    stamps: list[object] = [sys.version]
    folders = [str(_PACKAGE)]
    for folder in folders:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if not entry.is_dir():
                status = entry.stat()
                stamps.append((entry.name, status.st_size, status.st_ctime_ns))
            elif entry.name != "__pycache__":
                folders.append(entry.path)
    return repr(stamps).encode()


def _read(file: Path) -> PolicySet | None:
    """Read a cached set, but only if this user wrote it and it is whole."""
    with suppress(OSError), file.open("rb") as stream:
        checksum, content = stream.read(32), stream.read()
        if os.fstat(stream.fileno()).st_uid == os.geteuid() and hashlib.sha256(content).digest() == checksum:
            with suppress(OSError):
                os.utime(file)
            policies: PolicySet = pickle.loads(content)
            return policies
    return None


def _write(file: Path, policies: PolicySet) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    content = pickle.dumps(policies)
    file.write_bytes(hashlib.sha256(content).digest() + content)
    for stale in sorted(file.parent.iterdir(), key=lambda each: -each.stat().st_mtime)[MAX_CACHED_SETS:]:
        stale.unlink()


def builtin_set(region_codes: str | None = None) -> PolicySet:
    return _loaded(region_codes)


@lru_cache(4)
def _loaded(region_codes: str | None) -> PolicySet:
    # With only a sidecar and the built-in rules, a machine needs no `opa` program and no download.
    parser_url = None if is_at_hand() else sidecar_url()
    folder = bundled_path("policies") / "rules"
    policies = load_policy_set(SetSource(BUILTIN, folder, parser_url=parser_url, region_codes=region_codes))
    pages = {page.stem: f"docs/rules/{page.name}" for page in bundled_path("docs").glob("rules/*.md")}
    return replace(policies, rules=[replace(rule, docs=pages.get(rule.name, rule.docs)) for rule in policies.rules])


def builtin_bundles() -> list[Bundle]:
    """Return the bundles of the built-in rules that are on by default."""
    return builtin_set().bundles[:1]
