"""The generated schemas against the real providers."""

import subprocess
import sys

import pytest

from policysvc.providers.schema import FOLDER, provider_names, retired_from, schema_of
from scripts.facts.generate import files_of
from scripts.facts.schemas import PROVIDERS, provider_schema
from tests.support.paths import ROOT


@pytest.mark.parametrize("name", sorted(PROVIDERS))
def test_generated_files_are_not_stale(name):
    stored = {f"generated/{file.name}": file.read_text() for file in (FOLDER / name / "generated").iterdir()}
    fresh = files_of(name)
    stale = [path for path in fresh | stored if fresh.get(path) != stored.get(path)]
    assert stale == [], f"run: python -m scripts.facts.generate {name}"


def test_every_provider_with_facts_is_declared():
    assert provider_names() == set(PROVIDERS)


def declared(block, prefix=""):
    for name, attribute in block.get("attributes", {}).items():
        yield prefix + name, (*(word in attribute for word in ("required", "computed", "sensitive")), False)
        yield from declared(attribute.get("nested_type", {}), f"{prefix}{name}.")
    for name, nested in block.get("block_types", {}).items():
        yield prefix + name, ("min_items" in nested, False, False, True)
        yield from declared(nested["block"], f"{prefix}{name}.")


@pytest.mark.parametrize("name", ["helm", "kubernetes", "vault"])
def test_every_attribute_reads_back_as_the_provider_declares_it(name):
    real, ours = provider_schema(name), schema_of(name)
    pairs = [(real["provider"], ours.configuration)]
    pairs += [(entry, ours.resource(kind)) for kind, entry in real["resource_schemas"].items()]
    pairs += [(entry, ours.data_source(kind)) for kind, entry in real["data_source_schemas"].items()]
    for entry, block in pairs:
        read = {
            path: (it.is_required, it.is_computed, it.is_sensitive, it.is_block) for path, it in block.descendants()
        }
        assert dict(declared(entry["block"])).items() <= read.items()
    assert (ours.resource_types, ours.data_types) == (set(real["resource_schemas"]), set(real["data_source_schemas"]))


def test_a_providers_own_block_has_its_nested_sensitive_paths():
    assert schema_of("github").configuration.sensitive_paths() == ["app_auth.pem_file"]
    assert schema_of("helm").configuration.find("kubernetes.token").is_settable


def test_blocks_and_lists_of_objects_can_be_dynamic():
    group, bucket = (schema_of("aws").resource(kind) for kind in ("aws_security_group", "aws_s3_bucket"))
    assert {name for name, member in group.members.items() if member.can_be_dynamic} == {
        "ingress",
        "egress",
        "timeouts",
    }
    assert (bucket.find("versioning").is_block, group.find("ingress").is_block) == (True, False)


def test_what_only_an_older_version_has_is_kept_apart():
    assert schema_of("aws").resource("aws_opsworks_stack") is None
    assert retired_from("aws").resource("aws_opsworks_stack").find("name").is_required
    assert set(retired_from("aws").resource("aws_eip").members) == {"vpc"}


@pytest.mark.parametrize("name", ["mgc", "../providers/aws", ""])
def test_another_provider_has_no_facts(name):
    schema = schema_of(name)
    assert (schema.configuration, schema.resource("aws_vpc"), schema.resource_types) == (None, None, set())


def test_only_the_provider_that_is_asked_for_is_read():
    script = (
        "import sys; from policysvc.providers.schema import schema_of;"
        "sys.addaudithook(lambda event, args: event == 'open' and print(args[0]));"
        "schema_of('aws'); schema_of('helm').resource('helm_release').members"
    )
    opened = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert opened.stdout.split() == [str(FOLDER / "helm/generated/schema.tsv")]
