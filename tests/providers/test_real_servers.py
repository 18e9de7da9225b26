"""Real servers judge our keys: Terraform applies duplicates to kube-apiserver, Vault and PostgreSQL on loopback.

Each folder in `servers` has five modules. `objects` is called twice with one name, and once with another. `respelled`
repeats some of those objects in other words, `elsewhere` has their names where they are free, and `base` holds them.
`overwriting` has settings of which there can be only one.
"""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from policysvc.inventory.views.import_ids import planned_import_id
from policysvc.model.limits import Limits
from policysvc.terraform.source.tree import Source
from policysvc.tools.diagnosis import diagnose
from scripts.facts.schemas import PROVIDERS
from scripts.plan_cases import cli_configuration
from tests.helm.cluster import running_cluster
from tests.support.cases import check_document
from tests.support.postgres import Postgres
from tests.support.programs import program
from tests.support.vault import running_vault

SERVERS = Path(__file__).parent / "servers"
FIRST = {"source": "./objects", "name": "app"}
ALL_MODULES = {
    "base": {"source": "./base"},
    "first": FIRST | {"depends_on": ["module.base"]},
    "twin": FIRST | {"name": "other", "depends_on": ["module.base"]},
    "elsewhere": {"source": "./elsewhere", "depends_on": ["module.first"]},
    "again": FIRST | {"depends_on": ["module.first"]},
    "respelled": {"source": "./respelled", "depends_on": ["module.first"]},
}


@contextmanager
def kubernetes(folder):
    with running_cluster(folder) as cluster:
        yield ("kubernetes", "kubectl", "helm"), {"TF_VAR_kubeconfig": str(cluster.kubeconfig)}


@contextmanager
def vault(folder):
    with running_vault(folder) as (address, token):
        yield ("vault",), {"TF_VAR_address": address, "VAULT_TOKEN": token}


@contextmanager
def postgresql(_):
    with Postgres("--wal_level=logical") as server:
        yield ("postgresql",), {"TF_VAR_port": str(server.port)}


class Workspace:
    """A root module with an empty state."""

    def __init__(self, server, folder, root):
        self.folder, self._environment = folder, server.environment
        shutil.copytree(SERVERS / server.name, folder)
        (folder / "main.tf.json").write_text(json.dumps(root))
        self._succeed("get")
        self.plan = self.replan()

    def replan(self):
        self._succeed("plan", "-out=tfplan")
        return json.loads(self._succeed("show", "-json", "tfplan"))

    def apply(self):
        done = self._run("apply", "-json", "tfplan")
        events = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        errors = [event["diagnostic"] for event in events if event["@level"] == "error" and "diagnostic" in event]
        return done.stdout, {error["address"]: f"{error['summary']} {error['detail']}" for error in errors}

    def _succeed(self, *arguments):
        done = self._run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def _run(self, *arguments):
        command = [program("terraform"), *arguments]
        return subprocess.run(command, cwd=self.folder, env=self._environment, capture_output=True, text=True)


class Server(NamedTuple):
    name: str
    environment: dict


class Applied(NamedTuple):
    checked: object
    log: str
    refused: dict  # each error, by address

    @property
    def inventory(self):
        return self.checked.subject.inventory


def apply(opa, workspace):
    checked = check_document(opa, workspace.plan, Source.from_directory(workspace.folder, Limits()))
    return Applied(checked, *workspace.apply())


@pytest.fixture(scope="module", params=[kubernetes, vault, postgresql], ids=lambda start: start.__name__)
def server(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with request.param(tmp_path_factory.mktemp("server")) as (providers, settings):
        (home / "cli.tfrc").write_text(
            cli_configuration({name: PROVIDERS[name]["versions"][0] for name in providers}, home)
        )
        terraform = {
            "TF_CLI_CONFIG_FILE": str(home / "cli.tfrc"),
            "TF_CLI_ARGS": "-no-color",
            "CHECKPOINT_DISABLE": "1",
        }
        yield Server(request.param.__name__, settings | terraform | {"HOME": str(home), "GOGC": "400"})


@pytest.fixture(scope="module")
def applied(opa, server, tmp_path_factory):
    return apply(opa, Workspace(server, tmp_path_factory.mktemp("all") / "root", {"module": ALL_MODULES}))


def duplicates(applied):
    return [each for each in applied.inventory.resources if each.module.call.name in ("again", "respelled")]


def test_every_duplicate_is_predicted_and_no_twin_is(applied):
    report = applied.checked.report
    predicted = {address for finding in report.findings for address in finding.addresses}
    assert {finding.rule for finding in report.findings} == {"name_collision"}
    assert {each.address for each in duplicates(applied)} - predicted == set()
    assert [address for address in predicted if address.startswith(("module.twin", "module.elsewhere"))] == []
    assert list(report.unchecked) == []


def test_the_server_refuses_just_the_duplicates_whose_keys_say_so(applied):
    """The others are explained: their keys say that the second takes over the first one's object."""
    facts = applied.inventory.facts
    expected = {
        each.address for each in duplicates(applied) if facts.identity(each.type).keys[0].on_duplicate == "error"
    }
    assert {address: error for address, error in applied.refused.items() if address not in expected} == {}
    assert expected - applied.refused.keys() == set()


def test_diagnose_knows_each_refusal_and_imports_no_object_twice(applied):
    failures = diagnose(applied.log, applied.inventory).failures
    known = {failure.address for failure in failures}
    assert {address: error for address, error in applied.refused.items() if address not in known} == {}
    assert [failure.address for failure in failures if failure.import_id] == []


def test_import_ids_import_what_another_state_made(opa, server, applied, tmp_path):
    stranger = apply(opa, Workspace(server, tmp_path / "stranger", {"module": {"first": FIRST}}))
    inventory = stranger.inventory
    ids = {each.address: found for each in inventory.resources if (found := planned_import_id(inventory, each))}
    advised = {failure.address: failure.import_id for failure in diagnose(stranger.log, inventory).failures}
    assert stranger.refused and advised == {address: ids.get(address) for address in stranger.refused}

    blocks = [{"to": address, "id": identifier} for address, identifier in ids.items()]
    importing = Workspace(server, tmp_path / "importing", {"module": {"first": FIRST}, "import": blocks})
    changes = {each["address"]: each["change"] for each in importing.plan["resource_changes"]}
    assert {address for address, change in changes.items() if "importing" in change} == ids.keys()


def test_settings_that_overwrite_each_other_never_settle(opa, server, applied, tmp_path):
    workspace = Workspace(server, tmp_path / "root", {"module": {"settings": {"source": "./overwriting"}}})
    settings = apply(opa, workspace)
    labels = {each.address: each.label for each in settings.inventory.resources}
    predicted = {address for finding in settings.checked.report.findings for address in finding.addresses}
    undone = {
        each["address"] for each in workspace.replan()["resource_changes"] if each["change"]["actions"] != ["no-op"]
    }
    assert settings.refused == {}
    assert predicted == {address for address, label in labels.items() if label != "twin"}
    assert undone == {address for address, label in labels.items() if label == "first"}
