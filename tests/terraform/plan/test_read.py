import gzip
import json
from io import BytesIO

import pytest

from policysvc.model.errors import BadInput, ConfigError, TooLarge
from policysvc.model.limits import MIB, Limits
from policysvc.terraform.plan.address import last_call, steps
from policysvc.terraform.plan.read import read_plan
from tests.support.cases import plan_document

DOCUMENT = plan_document("mgc_aliases")
TEXT = json.dumps(DOCUMENT, indent=1)


def read(data, limits=None):
    return read_plan(BytesIO(data.encode() if isinstance(data, str) else data), limits or Limits())


def edited(**changes):
    return json.dumps(DOCUMENT | changes)


def with_first_change(**changes):
    return edited(resource_changes=[DOCUMENT["resource_changes"][0] | changes])


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n") + "\r\n\r\n",
        gzip.compress(TEXT.encode("utf-16")),
    ],
    ids=["bom", "utf-16", "utf-16-be", "crlf", "gzip"],
)
def test_a_plan_saved_another_way_reads_the_same(data):
    assert read(data).document == DOCUMENT


BAD = {
    "empty": ("", "is empty"),
    "blank": (" \n", "is empty"),
    "empty object": ("{}", "no planned_values"),
    "list": ("[]", "a plan is an object"),
    "truncated": (TEXT[: len(TEXT) // 2], "cut short"),
    "joined": (TEXT + "\n" + TEXT, "Two JSON documents"),
    "raw state": ('{"version": 4, "serial": 1, "lineage": "x", "resources": []}', "state file"),
    "shown state": ('{"format_version": "1.0", "terraform_version": "1.9.0", "values": {}}', "This is state"),
    "shown empty state": ('{"format_version": "1.0"}', "This is state"),
    "binary plan": (b"PK\x03\x04\x14\x00", "terraform show -json"),
    "log stream": ('{"@level":"info","type":"version"}\n{"@level":"info"}\n', "log stream"),
    "trailing comma": (TEXT.rstrip()[:-1] + ",}", "not valid JSON at line"),
    "wrapper before": ("[command]/tmp/terraform-bin show -json tfplan\n" + TEXT, "setup-terraform"),
    "wrapper after": (TEXT + "\n::debug::Terraform exited with code 0.", "setup-terraform"),
    "printed plan": ("Terraform will perform the following actions:", "not JSON"),
    "typographic quotes": ("{“format_version”: 1}", "not valid JSON at line 1, column 2"),
    "errored": (edited(errored=True), "errored: true"),
    "errored as text": (edited(errored="true"), "errored should be true or false"),
    "future format": (edited(format_version="2.0"), "Upgrade"),
    "changes not a list": (edited(resource_changes={"a": 1}), "resource_changes should be a list"),
    "changes filtered out": (edited(resource_changes=[]), "filtered or edited"),
    "change not an object": (with_first_change(change=[]), r"resource_changes\[0\].change should be an object"),
    "unknown action": (with_first_change(change={"actions": ["explode"]}), "actions"),
    "nesting": ("[" * 200_000, "nested too deeply"),
    "not a number": ('{"planned_values": NaN}', "number"),
    "damaged gzip": (gzip.compress(TEXT.encode())[:-40], "damaged"),
}


@pytest.mark.parametrize(("data", "cause"), BAD.values(), ids=BAD)
def test_bad_input_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadInput, match=cause):
        read(data)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_plan_past_the_limit_is_refused(pack):
    with pytest.raises(TooLarge, match="POLICYSVC_MAX_PLAN_MIB"):
        read(pack(b" " * (MIB + 1)), Limits(max_plan_mib=1))


@pytest.mark.parametrize("text", ["0", "-1", "ten", "1.5"])
def test_a_limit_must_be_a_positive_number(text):
    with pytest.raises(ConfigError, match="POLICYSVC_MAX_PLAN_MIB"):
        Limits.from_environment({"POLICYSVC_MAX_PLAN_MIB": text})


def test_instance_keys_may_hold_dots_brackets_and_quotes():
    assert steps('var.m["a.b]\\"c"][0]') == ("var", "m", 'a.b]"c', 0)
    assert last_call('module.a["x.module.y"].module.module["]"]') == ('module.a["x.module.y"]', "module", "]")
