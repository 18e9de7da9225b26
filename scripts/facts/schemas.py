"""The real providers' schemas, read with Terraform and without a network."""

import json
import os
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from policysvc.providers.generator.provider import Printed
from policysvc.providers.schema import FOLDER
from scripts.plan_cases import cli_configuration
from tests.support.programs import CACHE, program

PROVIDERS = {file.parent.name: tomllib.loads(file.read_text()) for file in FOLDER.glob("*/provider.toml")}

Json = dict[str, Any]


def terraform(
    cloud: str, configuration: str, arguments: list[str], environment: Mapping[str, str], version: str = ""
) -> Printed:
    """What one command prints. Callers read failure from that, because some want Terraform's diagnostics."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "cli.tfrc").write_text(cli_configuration({cloud: version or _newest(cloud)}, folder))
        (folder / "main.tf").write_text(configuration)
        settings = {"HOME": temporary, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": str(folder / "cli.tfrc")}
        command = [str(program("terraform")), *arguments]
        done = subprocess.run(command, cwd=folder, env={**settings, **environment}, capture_output=True, text=True)
        return Printed(done.stdout, done.stderr)


def _newest(cloud: str) -> str:
    return str(PROVIDERS[cloud]["versions"][0])


@lru_cache(maxsize=1)  # some take hundreds of megabytes
def provider_schema(cloud: str, version: str = "") -> Json:
    cached = CACHE / f"schema-{cloud}-{version or _newest(cloud)}.json"
    if not cached.exists():
        printed = terraform(cloud, f'provider "{cloud}" {{}}\n', ["providers", "schema", "-json"], {}, version)
        # Tests run side by side, and none may read half a file.
        unfinished = cached.with_suffix(f".{os.getpid()}")
        unfinished.write_text(
            json.dumps(json.loads(printed.output)["provider_schemas"][f"registry.terraform.io/hashicorp/{cloud}"])
        )
        unfinished.replace(cached)
    schema: Json = json.loads(cached.read_text())
    return schema
