"""OPA as the parser and compiler of Rego. Nothing here evaluates a policy."""

import json
import re
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from policysvc.model.errors import OpaUnavailable, PolicyError
from policysvc.model.limits import Limits
from policysvc.policy.opa.binary import opa_binary, opa_environment
from policysvc.policy.opa.bundle import ANSWER, MODULE_FILE, Bundle
from policysvc.policy.opa.client import Opa
from policysvc.policy.opa.servers import Sidecar

PARALLEL_PARSERS = 4

# These fetch any URL or file that a schema's $ref names, so they are allowed only along with http.send.
_SCHEMA_BUILTINS = ("json.match_schema", "json.verify_schema")
_NETWORK_BUILTINS = {"http.send", "net.lookup_ip_addr"}
_UNDEFINED_FUNCTION = re.compile(r"undefined function ([\w.]+)")

_PARSER = Bundle.of("parser", f"import rego.v1\n{ANSWER}[file] := rego.parse_module(file, input[file])", {})
_PACKAGE_METADATA = re.compile(r"^# METADATA\n((?:#.*\n)+)package ", re.MULTILINE)


class ParsedFile(NamedTuple):
    tree: dict[str, Any]  # OPA's JSON form
    is_v0: bool


class _Number(float):
    """A float that remembers its spelling. Rego prints a number as it was written, so `1.50` must stay `1.50`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


class CompileError(NamedTuple):
    row: int
    message: str


def parse_all(texts: Mapping[str, str]) -> dict[str, ParsedFile]:
    """Parse each file in whichever version of Rego it is written in."""
    opa_binary()  # a first run installs it, which must not happen in several threads

    with ThreadPoolExecutor(PARALLEL_PARSERS) as pool:
        pool.submit(_capabilities)  # `check` is next
        outcomes = dict(zip(texts, pool.map(_parse, texts.values()), strict=True))
    parsed = {}
    for file, outcome in outcomes.items():
        if isinstance(outcome, CompileError):
            raise PolicyError(f"{file}:{outcome.row}: {outcome.message}. Fix the Rego syntax.")
        parsed[file] = outcome
    return parsed


def check(text: str, forbidden: Collection[str]) -> list[CompileError]:
    """Compile a module as an OPA without the forbidden built-in functions would."""
    files = {MODULE_FILE: text, "capabilities.json": capabilities_without(forbidden)}
    errors = _problems(_run(["check", "--format=json", "--capabilities=capabilities.json", MODULE_FILE], files))
    return [error._replace(message=explain_forbidden(error.message, forbidden)) for error in errors]


def capabilities_without(forbidden: Collection[str]) -> str:
    """Return a file for OPA's --capabilities."""
    capabilities, left_out = _capabilities(), _permissions(forbidden)
    builtins = [builtin for builtin in capabilities["builtins"] if builtin["name"] not in left_out]
    # The compiler itself fetches the schemas that METADATA names.
    hosts: dict[str, list[str]] = {"allow_net": []} if _NETWORK_BUILTINS.issubset(forbidden) else {}
    return json.dumps(capabilities | {"builtins": builtins} | hosts)


def explain_forbidden(message: str, forbidden: Collection[str]) -> str:
    """Reword OPA's errors about the functions that `capabilities_without` left out."""

    def explained(match: re.Match[str]) -> str:
        if (permission := _permissions(forbidden).get(match[1])) is None:
            return match[0]
        entry = "it" if permission == match[1] else permission
        return f"{match[1]} is not allowed. To allow it, add {entry} to allowed_builtins in policysvc.hcl"

    return _UNDEFINED_FUNCTION.sub(explained, message)


def _permissions(forbidden: Collection[str]) -> dict[str, str]:
    """Return, for each function that may not be called, the entry of allowed_builtins that would allow it."""
    implied = dict.fromkeys(_SCHEMA_BUILTINS, "http.send") if "http.send" in forbidden else {}
    return {name: name for name in forbidden} | implied


@cache
def builtin_arities() -> dict[str, int]:
    return {builtin["name"]: len(builtin["decl"].get("args", ())) for builtin in _capabilities()["builtins"]}


@lru_cache(maxsize=1024)  # a reload parses only the files that changed
def _parse(text: str) -> ParsedFile | CompileError:
    # v0 would read `x := 1 if {...}` as two rules, so it goes first only where no `if` can be meant.
    may_be_v1 = re.search(r"\bif\b", re.sub(r'"(?:[^"\\\n]|\\.)*"|`[^`]*`|#.*', "", text)) or '$"' in text
    problems = {}
    for is_v0 in (False, True) if may_be_v1 else (True, False):
        options = ["--format=json", "--json-include=locations,-comments", f"--v0-compatible={is_v0}"]
        done = _run(["parse", *options, MODULE_FILE], {MODULE_FILE: text})
        if done.returncode == 0:
            return ParsedFile(json.loads(done.stdout, parse_float=_Number), is_v0)
        problems[is_v0] = _problems(done)[0]
    return problems[not may_be_v1]


@cache
def _capabilities() -> dict[str, Any]:
    done = _run(["capabilities", "--current"], {})
    if done.returncode:
        raise OpaUnavailable(f"{opa_binary()} cannot list its capabilities. policysvc needs OPA 1.x.")
    return dict(json.loads(done.stdout))


def _run(arguments: list[str], files: Mapping[str, str]) -> "subprocess.CompletedProcess[bytes]":
    with tempfile.TemporaryDirectory(prefix="policysvc-") as folder:
        for name, text in files.items():
            Path(folder, name).write_bytes(text.encode())
        command = [str(opa_binary().absolute()), *arguments]
        return subprocess.run(command, cwd=folder, env=opa_environment(), capture_output=True, check=False)


def _problems(done: "subprocess.CompletedProcess[bytes]") -> list[CompileError]:
    if done.returncode == 0:
        return []
    try:
        errors = json.loads(done.stderr or done.stdout)["errors"]
    except (ValueError, KeyError):
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit {done.returncode}"
        raise OpaUnavailable(f"{opa_binary()} failed ({cause}). policysvc needs OPA 1.x.") from None
    return [CompileError((error.get("location") or {}).get("row") or 1, error["message"]) for error in errors]


def parse_in_sidecar(texts: Mapping[str, str], url: str) -> dict[str, ParsedFile]:
    """Parse Rego v1 in a running OPA, so that the built-in rules need no `opa` program beside a sidecar.

    These trees have no line numbers, and only the package's METADATA.
    """
    with closing(Opa(Sidecar(url), Limits())) as opa:
        trees = opa.evaluate(_PARSER, texts)
    for file, tree in trees.items():
        tree["package"]["location"] = {"row": 1}
        if comment := _PACKAGE_METADATA.search(texts[file]):
            tree["annotations"] = [{"scope": "package"} | yaml.safe_load(re.sub("(?m)^#", "", comment[1]))]
    return {file: ParsedFile(trees[file], is_v0=False) for file in texts}
