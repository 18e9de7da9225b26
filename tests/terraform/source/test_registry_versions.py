import pytest

from policysvc.service.tfe.simulation import pack
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import evaluate
from policysvc.terraform.source.module_source import ModuleAddress, registry_source
from policysvc.terraform.source.mounts import SharedFolder
from policysvc.terraform.source.packages import CandidateVersion, Package
from policysvc.terraform.source.syntax import SourceText
from policysvc.terraform.source.values import Unknown
from policysvc.terraform.source.versions import VersionConstraint
from tests.support.cases import NAMES, plan_document
from tests.support.paths import CASES
from tests.support.registry import tar_gz


def test_no_configuration_is_taken_to_disagree_with_its_own_plan():
    def agrees(name):
        config = plan_document(name)["configuration"]["root_module"]
        return CandidateVersion(Package.unpack("1.0.0", pack(CASES / name / "src"), "")).agrees(".", config)

    assert [name for name in NAMES if not agrees(name)] == []


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("acme/site/aws", (ModuleAddress("default.example", "acme/site/aws"), ".")),
        ("TFE.example:443/Acme/site/aws//a/./b/", (ModuleAddress("tfe.example", "Acme/site/aws"), "a/b")),
        ("tfe.example:8443/acme/site/aws", (ModuleAddress("tfe.example:8443", "acme/site/aws"), ".")),
        ("github.com/acme/site", None),
        ("acme/site/aws?ref=v1", None),
        ("acme/../aws", None),
        ("https://tfe.example/acme/site/aws", None),
    ],
)
def test_registry_addresses(source, expected):
    assert registry_source(source, "default.example") == expected


@pytest.mark.parametrize("text", ["latest", "^1.2", "1.2 1.3", "~>", "1.2,", "1." * 500 + "1"], ids=range(6))
def test_what_is_no_constraint(text):
    assert VersionConstraint.parse(text) is None


def shared(newest, older):
    older_folder = Package.unpack("1", tar_gz({"main.tf": older}), "").folder("/")
    return SharedFolder([SourceText("main.tf", newest, lambda _, cause: cause)], [older_folder], str)


def value(attribute):
    return evaluate(attribute.expression, lambda name: name, Budget())


@pytest.mark.parametrize("older", ["locals { x = true }", "locals { y = 1 }", "locals { x = 1 + }", "locals {"])
def test_a_local_that_an_older_version_may_have_set_otherwise_is_unknown(older):
    assert isinstance(value(shared("locals { x = 1 }", older).locals["x"]), Unknown)


def test_dynamic_blocks_are_shared_only_where_they_are_alike():
    def resource(*contents):
        blocks = [f'dynamic "rule" {{\nfor_each = [1]\ncontent {{\na = 1\n{each}\n}}\n}}\n' for each in contents]
        return f'resource "t" "n" {{\n{"".join(blocks)}}}'

    def dynamic(newest, older):
        (block,) = shared(newest, older).block(("resource", "t", "n")).blocks
        return block

    alike = dynamic(resource(""), resource("b = 2"))
    arguments = {name: value(attribute) for name, attribute in alike.blocks[0].attributes.items()}
    assert (value(alike.attributes["for_each"]), arguments["a"], arguments["b"].reason) == (
        [1],
        1,
        "t.n.rule.content.b",
    )
    for newest, older in ((resource(), resource("")), (resource("", ""), resource(""))):
        assert value(dynamic(newest, older).attributes["for_each"]).reason == "t.n.rule"
