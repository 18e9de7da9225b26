"""Objects are made in kube-apiserver, Vault and PostgreSQL, and lost from state. A second server stays empty."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from policysvc.preflight.replies import not_found
from tests.providers.test_real_servers import FIRST, SERVERS, kubernetes, postgresql, vault
from tests.support.pipeline import Pipeline, found_by, terraform_environment, unanswered_in

SITUATIONS = Path(__file__).parent / "situations"
FIELD_REPORTS = {
    "kubernetes": {"helm_release": "helm_release.cni", "aws_auth": "kubernetes_config_map_v1.auth[0]"},
    "postgresql": {"postgres_role": "postgresql_role.app"},
}
# Their ids are the server's choice, or their provider cannot tell by an import.
NOT_ASKED = {
    *("vault_identity_entity", "vault_identity_group", "vault_identity_oidc_assignment", "vault_identity_oidc_scope"),
    *("vault_pki_secret_backend_key", "vault_policy"),
    "vault_ssh_secret_backend_ca",  # the apply after an import would replace its key
}
MEANT_TO_ADOPT = {
    "kubernetes": """
        resource "helm_release" "adopting" {
          name            = "adopting"
          chart           = "./chart"
          upgrade_install = true
        }
        resource "kubectl_manifest" "adopting" {
          yaml_body         = yamlencode({ apiVersion = "v1", kind = "Namespace", metadata = { name = "kube-public" } })
          server_side_apply = true
        }""",
    "postgresql": """
        resource "postgresql_schema" "adopting" {
          name          = "public"
          database      = "template1"
          if_not_exists = true
        }""",
    "vault": "",
}
BASE = {"base": {"source": "./base"}}

pytestmark = pytest.mark.xdist_group("preflight_servers")


class Lost(NamedTuple):
    start: object
    pipeline: Pipeline
    addresses: set[str]
    report: dict


def call(pipeline, modules):
    bodies = {
        name: "".join(f"{key} = {json.dumps(value)}\n" for key, value in body.items()) for name, body in modules.items()
    }
    text = "".join(f'module "{name}" {{\n{body}}}\n' for name, body in bodies.items())
    pipeline.write(text.replace('"module.base"', "module.base"), "modules.tf").terraform("get")
    return pipeline


def created(pipeline):
    changes = json.loads((pipeline.folder / "plan.json").read_text())["resource_changes"]
    return {each["address"]: each["type"] for each in changes if each["change"]["actions"] == ["create"]}


def root_module(folder, name, environment):
    shutil.copytree(SERVERS / name, folder)
    situations = ((SITUATIONS / each / "main.tf").read_text() for each in FIELD_REPORTS.get(name, ()))
    return Pipeline(folder, environment).write("\n".join(situations))


@pytest.fixture(scope="module", params=[kubernetes, vault, postgresql], ids=lambda start: start.__name__)
def lost(request, tmp_path_factory):
    start, name = request.param, request.param.__name__
    with start(tmp_path_factory.mktemp("server")) as (providers, settings):
        environment = terraform_environment(tmp_path_factory.mktemp("home"), providers, settings)
        pipeline = root_module(tmp_path_factory.mktemp("lost") / "root", name, environment)
        # What cannot be asked about would fail the last apply, so it stays in state.
        first = {"first": FIRST | {"depends_on": ["module.base"]}}
        call(pipeline.write(MEANT_TO_ADOPT[name], "adopting.tf"), BASE | first).apply()
        pipeline.lose_state(lambda each: each.get("module") == "module.base" or each["type"] in NOT_ASKED)
        call(pipeline, BASE | first | {"twin": FIRST | {"name": "other"}}).plan()
        addresses = {each for each in created(pipeline) if "module.twin" not in each and ".adopting" not in each}
        yield Lost(start, pipeline, addresses, pipeline.preflight())


def test_each_lost_object_blocks_and_nothing_else_does(lost):
    assert found_by(lost.report) == lost.addresses > set(FIELD_REPORTS.get(lost.start.__name__, {}).values())
    assert unanswered_in(lost.report) == {}


def test_the_patch_lets_the_apply_succeed(lost):
    applied = lost.pipeline.apply_patch().apply().stdout
    assert f"{len(lost.addresses)} imported" in applied
    assert " 0 destroyed" in applied


def test_the_same_objects_do_not_block_on_another_server(lost, tmp_path):
    (folder := tmp_path / "server").mkdir()
    name = lost.start.__name__
    with lost.start(folder) as (_, settings):
        pipeline = root_module(tmp_path / "root", name, lost.pipeline.environment | settings)
        report = call(pipeline, BASE | {"first": FIRST}).plan().preflight()
    assert (found_by(report), unanswered_in(report)) == (set(), {})
    assert report["preflight"]["asked"] >= len(lost.addresses) - 1


NO_RELEASE = "Error getting release: Unable to get Helm release web: release: not found"
FORBIDDEN = "Error getting release: Unable to get Helm release web: query: secrets is forbidden"


@pytest.mark.parametrize(
    ("ids", "errors", "are_absent"),
    [
        (["a/web"], [NO_RELEASE], True),
        (["a/web", "b/web"], [NO_RELEASE, NO_RELEASE], True),
        (["a/web", "b/web"], [NO_RELEASE, FORBIDDEN], False),
        (["a/web"], [FORBIDDEN], False),
        (["a/we."], [NO_RELEASE], False),
        (["a/web"], [f"{NO_RELEASE} in the cache"], False),
    ],
)
def test_only_the_servers_whole_sentence_about_this_object_is_absent(ids, errors, are_absent):
    unread = {f"helm_release.p{number}": each for number, each in enumerate(ids)}
    assert not_found(unread.items(), errors) == (set(unread) if are_absent else set())


@pytest.mark.parametrize(("other_errors", "absent"), [([], 1), (["operation error Kinesis: AccessDenied"], 0)])
def test_a_sentence_without_a_name_counts_only_if_its_service_refused_nothing(other_errors, absent):
    assert len(not_found([("aws_kinesis_stream.p0", "a")], ["couldn't find resource", *other_errors])) == absent
