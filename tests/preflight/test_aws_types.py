"""Objects of many AWS types are made in moto and lost from state. One plan creates them again, with twins."""

import tomllib
from pathlib import Path

import pytest

from policysvc.inventory.clouds.facts import load_facts
from scripts.cloud_stand_ins import EXPIRED, WORLD
from tests.support.pipeline import Pipeline, found_by, unanswered_in
from tests.support.sweeps import sample
from tests.support.watched import watched_preflight

FOLDERS = [Path(__file__).parents[1] / "providers" / "moto", Path(__file__).parent / "moto"]
FACTS = load_facts()
OBJECTS = {
    kind: arguments
    for folder in FOLDERS
    for kind, arguments in tomllib.loads((folder / "objects.toml").read_text()).items()
    if FACTS.identity(kind).import_id and FACTS.import_can_tell(kind)
    if kind != "aws_ses_configuration_set"  # moto lacks the update that follows its import
}
OBJECTS = {kind: OBJECTS[kind] for kind in sample(OBJECTS, 15)}
SETTINGS = {"aws_api_gateway_gateway_response", "aws_config_aggregate_authorization", "aws_iam_role_policy_attachment"}
FOUND_WHATEVER_THE_NAME = {"aws_lakeformation_lf_tag"}  # by moto, not by AWS
UNANSWERED_BY_MOTO = FOUND_WHATEVER_THE_NAME | {"aws_signer_signing_profile"}  # it crashes on an absent profile
NOT_IMPORTED = SETTINGS | FOUND_WHATEVER_THE_NAME
# Terraform prints equal errors once, so their namesakes in other places would be unanswered.
ABSENT_BY_AN_ERROR = {"aws_codedeploy_app", "aws_kinesis_stream"}
ELSEWHERE = """
provider "aws" {
  alias  = "other_region"
  region = "eu-west-1"
  max_retries = 1
}

provider "aws" {
  alias  = "other_account"
  region = "us-east-1"
  max_retries = 1
  assume_role {
    role_arn = "arn:aws:iam::222222222222:role/deploy"
  }
}
"""
BUCKETS = """
provider "aws" {
  region = "us-west-2"
  # It then starts with any key, and S3 is the first to refuse one.
  skip_credentials_validation = true
  skip_requesting_account_id  = true
}

resource "aws_s3_bucket" "logs" {
  bucket = "webshop-prod-logs"
}

resource "aws_s3_bucket" "free" {
  bucket = "webshop-prod"
}
"""

pytestmark = pytest.mark.xdist_group("preflight_aws")


def blocks(kinds, label, key, provider=""):
    bodies = {kind: OBJECTS[kind].replace("KEY", key).replace("COPY", key) for kind in kinds}
    return "".join(f'resource "{kind}" "{label}" {{\n{provider}\n{body}\n}}\n' for kind, body in bodies.items())


def elsewhere(label, scopes):
    kinds = [kind for kind, body in OBJECTS.items() if ".parent" not in body and scope_of(kind) in scopes]
    kinds = [kind for kind in kinds if kind not in ABSENT_BY_AN_ERROR]
    assert kinds
    return blocks(kinds, label, "0", f"provider = aws.{label}")


def scope_of(kind):
    return FACTS.identity(kind).keys[0].scope


@pytest.fixture(scope="module")
def pipeline(in_clouds, tmp_path_factory):
    pipeline = Pipeline(tmp_path_factory.mktemp("aws") / "root", in_clouds)
    pipeline.write("".join((folder / "parents.tf").read_text() for folder in FOLDERS), "parents.tf")
    pipeline.write(blocks(OBJECTS, "lost", "0")).apply()
    return pipeline.lose_state(lambda resource: resource["name"] == "parent")


@pytest.fixture(scope="module")
def report(pipeline):
    twins = [elsewhere("other_region", ["region"]), elsewhere("other_account", ["region", "account"])]
    pipeline.write("".join([ELSEWHERE, blocks(OBJECTS, "other_name", "1"), *twins]), "twins.tf")
    return watched_preflight(pipeline.plan())


def test_each_lost_object_blocks_and_no_setting_or_twin_does(report):
    assert found_by(report) == {f"{kind}.lost" for kind in OBJECTS.keys() - NOT_IMPORTED}


def test_what_is_absent_is_answered(report):
    unanswered = unanswered_in(report)
    assert {at: reason for at, reason in unanswered.items() if at.partition(".")[0] not in UNANSWERED_BY_MOTO} == {}
    assert {address.partition(".")[0] for address in unanswered} == UNANSWERED_BY_MOTO & OBJECTS.keys()


def test_the_patch_lets_the_apply_succeed(pipeline, report):
    applied = pipeline.apply_patch().write("", "twins.tf").apply().stdout
    # AWS does not give a public key back, so the provider makes the pair again with the same key.
    replaced = int("aws_key_pair" in OBJECTS)
    imported, added = len(OBJECTS.keys() - NOT_IMPORTED), len(OBJECTS.keys() & NOT_IMPORTED) + replaced
    assert f"{imported} imported, {added} added" in applied
    assert ("aws_key_pair.lost must be replaced" in applied) == replaced
    assert f" {replaced} destroyed" in applied


@pytest.fixture(scope="module")
def buckets(in_clouds, tmp_path_factory):
    WORLD.foreign_names.add("webshop-prod-logs")
    return Pipeline(tmp_path_factory.mktemp("buckets") / "root", in_clouds).write(BUCKETS).plan()


def test_another_tenants_bucket_blocks_and_gets_no_import(buckets):
    report = watched_preflight(buckets)
    assert (found_by(report), unanswered_in(report), buckets.patch) == ({"aws_s3_bucket.logs"}, {}, "")
    assert "another tenant's" in report["findings"][0]["fix"]


def test_the_same_refusal_of_an_expired_key_is_unanswered(buckets):
    report = watched_preflight(buckets, AWS_ACCESS_KEY_ID=EXPIRED)
    assert found_by(report) == set()
    assert ["403" in unanswered_in(report)[f"aws_s3_bucket.{label}"] for label in ("logs", "free")] == [True, True]
