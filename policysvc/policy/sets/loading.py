"""Loads policy sets, and keeps each one compiled on disk: compiling starts `opa` once for every file."""

import hashlib
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from policysvc.bundled import bundled_path
from policysvc.model.errors import PolicyError
from policysvc.model.report import BUILTIN
from policysvc.policy.opa.binary import is_at_hand, opa_binary
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.opa.client import sidecar_url
from policysvc.policy.sets.files import list_files
from policysvc.policy.sets.policy_set import PolicySet

MAX_KEPT_SETS = 100
_PACKAGE = Path(__file__).parents[2]
_COMPILED_SUFFIXES = (".rego", ".hcl", ".json", ".yaml", ".yml")


class SetSource(NamedTuple):
    name: str
    folder: Path
    libraries: tuple[Path, ...] = ()  # more folders, whose files count as the set's own
    namespaces: tuple[str, ...] = ()  # patterns of the conftest packages to run; by default, all
    allowed_builtins: tuple[str, ...] = ()
    parser_url: str | None = None  # an OPA that parses the files, in place of the `opa` program
    region_codes: str | None = None  # the value of `lib.regions.codes`, where users' tables change it

    @property
    def folders(self) -> tuple[Path, ...]:
        return (self.folder, *self.libraries)


def load_policy_set(source: SetSource) -> PolicySet:
    """A kept set is found by a hash of all that went into it, so it cannot differ from a fresh one."""
    kept = _cache_file(source)
    if kept and (policies := _read(kept)):
        return policies
    from policysvc.policy.sets.compiling import compile_set

    policies = compile_set(source)
    if kept and kept == _cache_file(source):  # no file changed meanwhile
        with suppress(OSError):  # as on a read-only file system
            _write(kept, policies)
    return policies


def _cache_file(source: SetSource) -> Path | None:
    digest = hashlib.sha256(_own_digest())
    try:
        for part in _ingredients(source):
            digest.update(hashlib.sha256(part).digest())
    except (OSError, PolicyError):  # compiling will say what is wrong, if it matters
        return None
    return user_cache_path("policysvc") / "sets" / digest.hexdigest()


def _ingredients(source: SetSource) -> Iterator[bytes]:
    yield repr((source, [folder.resolve() for folder in source.folders])).encode()
    if not source.parser_url:
        program = opa_binary().stat()
        yield repr((opa_binary(), program.st_size, program.st_mtime_ns)).encode()
    for folder in (*source.folders, bundled_path("policies") / "lib"):
        files = [file for file in list_files(folder) if file.endswith(_COMPILED_SUFFIXES)]
        yield repr(files).encode()
        yield from ((folder / file).read_bytes() for file in files)


@cache
def _own_digest() -> bytes:
    patterns = (
        "policy/**/*.py",
        "policy/**/*.rego",
        "policy/*.json",
        "policy/sets/*.txt",
        "model/*.py",
        "inventory/clouds/data/regions.tsv",
        "inventory/views/traits.py",
        "inventory/views/gaps.py",
    )
    files = sorted(file for pattern in patterns for file in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).digest()


def _read(file: Path) -> PolicySet | None:
    """Only what this user wrote, and only if it is whole."""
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
    for stale in sorted(file.parent.iterdir(), key=lambda each: -each.stat().st_mtime)[MAX_KEPT_SETS:]:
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
    """Those of the rules that are on by default."""
    return builtin_set().bundles[:1]
