"""Runs the providers of an initialised Terraform folder, to read their schemas and their errors.

Each is run in an empty folder of its own, so the user's configuration, backend and state are never read. It gets none
of the caller's environment, and a proxy that refuses every connection.
"""

import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from policysvc.model.errors import BadInput
from policysvc.providers.keys import Row
from policysvc.terraform.plan.model import Json

# An import's diagnostic does not say which resource it is about. The log does.
LOG_ERRORS = {"TF_LOG_CORE": "error"}

LOCK_FILE = ".terraform.lock.hcl"
_SECONDS = 600


class Printed(NamedTuple):
    output: str
    log: str


# Takes a configuration and a command's arguments, and gives what the command prints, whether or not it fails.
RunTerraform = Callable[[str, Sequence[str]], Printed]


@dataclass(frozen=True)
class InstalledProvider:
    """A provider's schemas, and a way to run Terraform with it."""

    name: str
    source: str
    schemas: Mapping[str, Json]  # its entry of `provider_schemas` for each version, newest first
    terraform: RunTerraform
    probe_block: str | None  # the body of its provider block when it is asked for ids. With None, it is not asked

    @property
    def schema(self) -> Json:
        return next(iter(self.schemas.values()))

    @property
    def types(self) -> list[str]:
        return sorted(self.schema.get("resource_schemas", {}))

    def attributes(self, type_name: str) -> Json:
        found: Json = self.schema["resource_schemas"][type_name]["block"].get("attributes", {})
        return found

    def arguments(self, type_name: str) -> dict[str, bool]:
        """Return the texts and numbers that a configuration can set, and whether each is required."""
        return {
            name: bool(attribute.get("required"))
            for name, attribute in self.attributes(type_name).items()
            if attribute.get("type") in ("string", "number")
            and (attribute.get("required") or (attribute.get("optional") and name != "id"))
        }

    def identity(self, type_name: str) -> Json:
        """Return the attributes of the type's identity schema. Most types have none."""
        found: Json = self.schema.get("resource_identity_schemas", {}).get(type_name, {}).get("attributes", {})
        return found


@dataclass
class GeneratedFacts:
    keys: dict[str, Row] = field(default_factory=dict)  # by type. A row may leave out its blank cells
    import_errors: dict[str, str] = field(default_factory=dict)  # by type, what it says of a nonsense id
    files: dict[str, str] = field(default_factory=dict)  # further files, by their path in the provider's folder


# Adds to the facts, or corrects them.
FactSource = Callable[[InstalledProvider, GeneratedFacts], None]


def installed_versions(program: str, folder: Path) -> dict[str, str]:
    """Return the version of each provider, by its whole source address."""
    if not (folder / LOCK_FILE).is_file() or not _plugins(folder).is_dir():
        raise BadInput(f"{folder} has no installed providers. Run `terraform init -backend=false` there.")
    done = _run(program, folder, "", ["version", "-json"])
    if done.returncode:
        raise BadInput(f"{folder / LOCK_FILE} cannot be read: {done.stderr.strip()}")
    versions: dict[str, str] = json.loads(done.stdout)["provider_selections"]
    return versions


def installed_provider(
    program: str, folder: Path, source: str, version: str, probe_block: str | None
) -> InstalledProvider:
    name = source.rpartition("/")[2]
    requirement = f"terraform {{\nrequired_providers {{\n{name} = {{ source = {json.dumps(source)} }}\n}}\n}}\n"
    done = _run(program, folder, requirement, ["providers", "schema", "-json", "-no-color"])
    if done.returncode:
        raise BadInput(f"The schema of {source} cannot be read. Run `terraform init` again. {done.stderr.strip()}")
    schema = json.loads(done.stdout)["provider_schemas"][source]
    terraform = partial(_printed, program, folder, requirement)
    return InstalledProvider(name, source.partition("/")[2], {version: schema}, terraform, probe_block)


def _plugins(folder: Path) -> Path:
    return (folder / os.environ.get("TF_DATA_DIR", ".terraform") / "providers").resolve()


def _printed(program: str, folder: Path, requirement: str, configuration: str, arguments: Sequence[str]) -> Printed:
    done = _run(program, folder, requirement + configuration, arguments, LOG_ERRORS)
    return Printed(done.stdout, done.stderr)


def _run(
    program: str, folder: Path, configuration: str, arguments: Sequence[str], settings: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as temporary, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held but not listening, so that nothing else can take the port
        home, proxy = Path(temporary), f"127.0.0.1:{closed.getsockname()[1]}"
        (home / "main.tf").write_text(configuration, encoding="utf-8")
        (home / LOCK_FILE).write_bytes((folder / LOCK_FILE).read_bytes())
        (home / ".terraform").mkdir()
        (home / ".terraform" / "providers").symlink_to(_plugins(folder))
        environment = {
            **settings,
            "HOME": temporary,
            "CHECKPOINT_DISABLE": "1",
            "HTTP_PROXY": f"http://{proxy}",
            "HTTPS_PROXY": f"http://{proxy}",
            # The clouds' libraries ask the machine itself for credentials, and do so past any proxy.
            "AWS_EC2_METADATA_DISABLED": "true",
            "GCE_METADATA_HOST": proxy,
        }
        try:
            return subprocess.run(
                [program, *arguments],
                cwd=home,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise BadInput(f"`{Path(program).name} {arguments[0]}` did not end within {_SECONDS} s.") from None
