"""Our tables against the providers' generated schemas."""

import re
from collections import Counter

import botocore.session
import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.clouds.patterns import paths_in, type_matches
from policysvc.inventory.clouds.tables import DATA, KEYS, checked_rows, read_tables
from policysvc.providers.schema import schema_of

SCHEMAS = {cloud: schema_of(cloud) for cloud in ("aws", "azurerm", "google")}
RESOURCES = {
    kind: schema.resource(kind)
    for schema in (
        *SCHEMAS.values(),
        *map(schema_of, ("github", "gitlab", "helm", "kubectl", "kubernetes", "postgresql", "vault")),
    )
    for kind in schema.resource_types
}
TYPES = {*RESOURCES, *(kind for schema in SCHEMAS.values() for kind in schema.data_types)}
ONLY_IN_AWS_5 = {"aws_opsworks_stack"}
TABLES = read_tables()
FACTS = load_facts()
CONSTRAINTS = list(checked_rows(DATA / "constraints.tsv"))
LIMITS = [row for row in CONSTRAINTS if row["need"] in ("same", "apart", "in")]


def exists(pattern):
    return any(type_matches(kind, pattern) for kind in TYPES) if "*" in pattern else pattern in TYPES


def is_argument(block, path):
    found = block.find(path)
    return found is not None and found.is_settable


def has(pattern, condition):
    wanted = set(paths_in(condition))
    blocks = (block for kind, block in RESOURCES.items() if type_matches(kind, pattern))
    return any(all(is_argument(block, path) for path in wanted) for block in blocks)


@pytest.mark.parametrize("table", KEYS)
def test_rows_fit_the_schema_and_none_hides_another(table):
    keys = Counter(tuple(row[column] for column in KEYS[table]) for row in checked_rows(DATA / f"{table}.tsv"))
    assert [key for key, count in keys.items() if count > 1] == []
    assert len(keys) == len(TABLES[table])


@pytest.mark.parametrize("table", KEYS)
def test_the_quick_reading_agrees_with_the_careful_one(table):
    quick, careful = TABLES[table], checked_rows(DATA / f"{table}.tsv")
    assert [{column: row[column] for column in quick[0]} for row in careful] == quick


def test_every_type_exists():
    named = {
        pattern
        for rows in (*TABLES.values(), CONSTRAINTS)
        for row in rows
        for column in ("type", "targets", "witness", "shared_by")
        for pattern in row.get(column, "").split(",")
        if pattern
    }
    assert {pattern for pattern in named if not exists(pattern)} == ONLY_IN_AWS_5


def test_name_limits_are_about_arguments_of_their_type_and_have_a_source():
    rows = TABLES["name_limits"]
    assert [row for row in rows if not has(row["type"], f"{row['name_attribute']}&{row['when']}")] == []
    assert [row for row in rows if not row["source"]] == []


def test_references_and_conditions_are_arguments_of_their_type():
    pairs = [
        (row["type"], path.partition(">")[0].removesuffix("?"))
        for row in CONSTRAINTS
        for path in (row["one"] if row["need"] == "in" else f"{row['one']},{row['other']}").split(",")
        if "*" not in path
    ]
    pairs += [(row["type"], row["when"]) for row in CONSTRAINTS + TABLES["shared_names"]]
    pairs += [(row["type"], row["attribute"]) for row in TABLES["joined_regions"]]
    pairs += [
        (row["type"], row[column])
        for row in TABLES["lingering_names"]
        for column in ("days_attribute", "when", "protected_when")
    ]
    assert [(pattern, path) for pattern, path in pairs if path and not has(pattern, path)] == []


def test_every_constraint_has_a_source_and_none_hides_another():
    assert [row for row in CONSTRAINTS if not row["source"]] == []
    assert sum(len(row["parts"].split(",")) for row in CONSTRAINTS) == len(FACTS.constraints.rows)


def test_every_constraint_that_limits_a_place_has_evidence():
    assert [row for row in LIMITS if row["evidence"] not in ("stated", "lookup", "assumed")] == []


def test_a_stated_constraint_names_a_page_or_an_error():
    # A schema shows only that the argument exists.
    page = re.compile(r"(docs|botocore|guide|reference|blog|error) \S")
    assert [row for row in LIMITS if row["evidence"] == "stated" and not page.match(row["source"])] == []


def test_secret_arguments_are_arguments_of_their_provider():
    real = {
        cloud: {path.rpartition(".")[2] for path, _ in schema.configuration.descendants()}
        for cloud, schema in SCHEMAS.items()
    }
    rows = [row for row in TABLES["secret_arguments"] if row["cloud"] in real]
    assert [row for row in rows if row["argument"] not in real[row["cloud"]]] == []


def test_a_lingering_name_has_a_scope_a_source_and_real_settings():
    rows = TABLES["lingering_names"]
    assert [row for row in rows if not FACTS.name_of(row["type"]) or not row["source"]] == []
    settings = {row[column].partition("=")[0] for row in rows for column in ("purged_by", "recovered_by")}
    assert {path for path in settings if not is_argument(SCHEMAS["azurerm"].configuration, path)} == {"", "always"}


def test_the_regionless_types_are_those_without_a_region_in_aws_6():
    takes_a_region_as_a_filter = {"aws_cloudfront_log_delivery_canonical_user_id"}
    regionless = {kind for kind in TYPES if FACTS.is_regionless(kind)}
    aws = SCHEMAS["aws"]
    blocks = {kind: aws.resource(kind) or aws.data_source(kind) for kind in aws.resource_types | aws.data_types}
    without = {kind for kind, block in blocks.items() if not block.find("region") or block.find("region").is_block}
    assert regionless - takes_a_region_as_a_filter == without


def test_the_aws_regions_are_botocores():
    partitions = botocore.session.get_session().get_data("partitions")["partitions"]
    regions = {region for partition in partitions for region in partition["regions"] if not region.endswith("-global")}
    assert set(FACTS.regions["aws"]) == regions


def test_fixed_regions_are_regions():
    assert {row["other"] for row in CONSTRAINTS if row["need"] == "in"} <= FACTS.regions["aws"].keys()
