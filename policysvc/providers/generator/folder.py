"""The providers of an initialised Terraform folder.

Each is run in an empty folder of its own, so the user's configuration, backend and state are never read. It gets none
of the caller's environment, and a proxy that refuses every connection.
"""

import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from policysvc.model.errors import BadInput
from policysvc.providers.generator.provider import LOG_ERRORS, Printed, Provider

LOCK_FILE = ".terraform.lock.hcl"
_SECONDS = 600


def installed_versions(program: str, folder: Path) -> dict[str, str]:
    """The version of each provider, by its whole source address."""
    if not (folder / LOCK_FILE).is_file() or not _plugins(folder).is_dir():
        raise BadInput(f"{folder} has no installed providers. Run `terraform init -backend=false` there.")
    done = _run(program, folder, "", ["version", "-json"])
    if done.returncode:
        raise BadInput(f"{folder / LOCK_FILE} cannot be read: {done.stderr.strip()}")
    versions: dict[str, str] = json.loads(done.stdout)["provider_selections"]
    return versions


def installed_provider(program: str, folder: Path, source: str, version: str, probe_block: str | None) -> Provider:
    name = source.rpartition("/")[2]
    requirement = f"terraform {{\nrequired_providers {{\n{name} = {{ source = {json.dumps(source)} }}\n}}\n}}\n"
    done = _run(program, folder, requirement, ["providers", "schema", "-json", "-no-color"])
    if done.returncode:
        raise BadInput(f"The schema of {source} cannot be read. Run `terraform init` again. {done.stderr.strip()}")
    schema = json.loads(done.stdout)["provider_schemas"][source]
    terraform = partial(_printed, program, folder, requirement)
    return Provider(name, source.partition("/")[2], {version: schema}, terraform, probe_block)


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
