"""Terraform applies a duplicate and a correct twin of many AWS types to moto, which judges our keys."""

import json
import subprocess
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

from policysvc.model.limits import Limits
from policysvc.terraform.source.tree import Source
from scripts.cloud_stand_ins import empty_clouds
from scripts.facts.schemas import PROVIDERS
from scripts.plan_cases import Workspace, cli_configuration
from tests.support.cases import check_document
from tests.support.programs import program
from tests.support.sweeps import sample

FOLDER = Path(__file__).parent / "moto"
OBJECTS = tomllib.loads((FOLDER / "objects.toml").read_text())
OBJECTS = {kind: OBJECTS[kind] for kind in sample(OBJECTS, 20)}
ACCEPTED = tomllib.loads((FOLDER / "accepted.toml").read_text()).keys() & OBJECTS.keys()
APPLY_SECONDS = 600

pytestmark = pytest.mark.xdist_group("moto_duplicates")


class Applied(NamedTuple):
    source: Path
    plan: dict
    created: set[str]
    errors: dict[str, str]  # by address


def configuration():
    blocks = [(FOLDER / "parents.tf").read_text()]
    for kind, arguments in OBJECTS.items():
        for copy, (label, key) in enumerate({"original": "0", "duplicate": "0", "twin": "1"}.items()):
            body = arguments.replace("KEY", key).replace("COPY", str(copy))
            order = f"depends_on = [{kind}.original]" if label == "duplicate" else ""
            blocks.append(f'resource "{kind}" "{label}" {{\n{body}\n{order}\n}}\n')
    return "\n".join(blocks)


@pytest.fixture(scope="module")
def applied(stand_ins, tmp_path_factory):
    folder = tmp_path_factory.mktemp("duplicates")
    source = folder / "configuration"
    source.mkdir()
    (source / "main.tf").write_text(configuration())
    (folder / "cli.tfrc").write_text(cli_configuration({"aws": PROVIDERS["aws"]["versions"][0]}, folder))
    environment = stand_ins | {"TF_CLI_CONFIG_FILE": str(folder / "cli.tfrc"), "GOGC": "400"}
    workspace = Workspace(program("terraform"), folder, environment)
    workspace.run("plan", "-out=../plan")
    plan = json.loads(workspace.run("show", "-json", "../plan"))
    # The provider spends most of an apply waiting between polls.
    command = [workspace.executable, "apply", "-json", "-parallelism=64", "../plan"]
    try:
        done = subprocess.run(command, cwd=source, env=environment, capture_output=True, timeout=APPLY_SECONDS)
    finally:
        empty_clouds(stand_ins)
    messages = [json.loads(line) for line in done.stdout.splitlines()]
    created = {each["hook"]["resource"]["addr"] for each in messages if each["type"] == "apply_complete"}
    errors = (each["diagnostic"] for each in messages if each["@level"] == "error")
    return Applied(
        source, plan, created, {each.get("address", ""): f"{each['summary']} {each['detail']}" for each in errors}
    )


@pytest.fixture(scope="module")
def predicted(opa, applied):
    """The addresses that a blocking finding names."""
    report = check_document(opa, applied.plan, Source.from_directory(applied.source, Limits())).report
    assert {finding.rule for finding in report.findings} == {"name_collision"}
    return {address for finding in report.findings for address in finding.addresses}


def test_moto_refuses_only_duplicates(applied):
    assert {address: error for address, error in applied.errors.items() if not address.endswith(".duplicate")} == {}
    assert {f"{kind}.{label}" for kind in OBJECTS for label in ("original", "twin")} <= applied.created


def test_every_duplicate_is_predicted_and_no_twin(predicted):
    assert predicted == {f"{kind}.{label}" for kind in OBJECTS for label in ("original", "duplicate")}


def test_every_prediction_is_refused_or_explained(applied, predicted):
    assert {
        address.removesuffix(".duplicate") for address in predicted & applied.created if address.endswith(".duplicate")
    } == ACCEPTED
    assert applied.errors.keys() == {f"{kind}.duplicate" for kind in OBJECTS.keys() - ACCEPTED}
