"""The preflight of `check --preflight`: the initialised folder's providers, with the caller's credentials."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.clouds.registry import worth_keeping
from policysvc.inventory.inventory import Inventory
from policysvc.model.errors import BadInput
from policysvc.model.preflight import Answer, Answers
from policysvc.model.run import Run
from policysvc.preflight.asking import ProbeRunner, credentials_in
from policysvc.preflight.connections import ConnectionCopier, read_only
from policysvc.preflight.probes import Probe, probes_of, provider_label
from policysvc.preflight.replies import NotInstalled
from policysvc.preflight.terraform import Connection, Terraform
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.tree import Source

SECONDS = 300


def ask_locally(
    plan: Plan,
    source: Source,
    folder: Path,
    facts: CloudFacts,
    run: Run,
    progress: Callable[[str], None],
    seconds: float = SECONDS,
) -> Answers:
    """Run a preflight with the providers that are installed in `folder`, the root module's."""
    # An id may hold the region or the subscription that the providers take from this environment.
    inventory = Inventory(plan, source, facts, run=replace(run, environment=worth_keeping(os.environ)))
    probes = probes_of(inventory)
    if not probes:
        return {}
    terraform = Terraform(_program(probes), folder, dict(os.environ), os.environ.get("TF_DATA_DIR") or ".terraform")
    connections = _connections(inventory, probes, terraform)
    secrets, credentials = inventory.updated_secrets(), credentials_in(os.environ)
    try:
        return ProbeRunner(
            terraform, connections, lambda text: secrets.mask(credentials.mask(text)), seconds, progress
        ).answers(probes)
    except NotInstalled:
        init = f"{Path(terraform.program).name} init"
        raise BadInput(
            f"--preflight needs the providers that `{init}` installs. Run that in {folder.absolute()} first."
        ) from None


def _program(probes: Sequence[Probe]) -> str:
    """Return the program that made the plan, since each looks for its providers under its own registry's name."""
    is_tofu = any(probe.source.startswith("registry.opentofu.org/") for probe in probes)
    names = ("tofu", "terraform") if is_tofu else ("terraform", "tofu")
    if program := next(filter(None, map(shutil.which, names)), None):
        return str(Path(program).absolute())
    raise BadInput(f"--preflight needs `{names[0]}` on PATH. Install it, or leave the option out.")


def _connections(
    inventory: Inventory, probes: Sequence[Probe], terraform: Terraform
) -> Mapping[str, Connection | Answer]:
    asked = {probe.provider for probe in probes}
    providers = {label: each.provider for each in inventory.resources if (label := provider_label(each)) in asked}
    copier, connections = ConnectionCopier(inventory, terraform.folder), {}
    for label, provider in providers.items():
        found = copier.connection(provider)
        version = terraform.locked_version(provider.source)
        connections[label] = read_only(found, provider.source, version) if isinstance(found, Connection) else found
    return connections
