"""Each provider's keys, generated and written, against its generated schema."""

import re
from collections import Counter, defaultdict

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.clouds.patterns import paths_in, type_matches
from policysvc.inventory.clouds.tables import checked_rows
from policysvc.providers.keys import WRITTEN_FILE
from policysvc.providers.schema import FOLDER, provider_names, retired_from, schema_of

FACTS = load_facts()
PROVIDERS = sorted(provider_names())


def blocks_of(provider):
    schemas = retired_from(provider), schema_of(provider)
    return {kind: schema.resource(kind) for schema in schemas for kind in schema.resource_types}


def keys_of(provider):
    return [(kind, key) for kind in blocks_of(provider) for key in FACTS.identity(kind).keys]


def has(block, path):
    """What lies inside a value of any type, such as a manifest, is not in the schema."""
    head = block.members.get(path.partition(".")[0])
    return block.find(path) is not None or (head is not None and head.shape == "a")


@pytest.mark.parametrize("provider", PROVIDERS)
def test_written_rows_fit_their_schema_and_have_a_real_type_and_a_source(provider):
    file = FOLDER / provider / WRITTEN_FILE
    rows = list(checked_rows(file)) if file.exists() else []
    assert [row for row in rows if row["type"] not in blocks_of(provider) or not row["source"]] == []
    assert [key for key, count in Counter((row["type"], row["what"]) for row in rows).items() if count > 1] == []


@pytest.mark.parametrize("provider", PROVIDERS)
def test_keys_are_attributes_of_their_type(provider):
    blocks = blocks_of(provider)
    wanted = [
        (kind, path)
        for kind, key in keys_of(provider)
        for path in (*(part.path for part in key.parts), *key.within, *paths_in(key.when))
    ]
    assert [(kind, path) for kind, path in wanted if not has(blocks[kind], path)] == []
    targets = {part.target for _, key in keys_of(provider) for part in key.parts if part.target}
    assert [target for target in targets if not any(type_matches(kind, target) for kind in blocks)] == []


@pytest.mark.parametrize("provider", PROVIDERS)
def test_import_ids_are_made_of_attributes_and_places(provider):
    places = {"account", "region", "zone", "partition", "aws_domain"}
    wanted = [
        (kind, block, path)
        for kind, block in blocks_of(provider).items()
        for path in re.findall(r"\{([\w.]+)\}", FACTS.identity(kind).import_id or "")
    ]
    assert [(kind, path) for kind, block, path in wanted if path not in places and not has(block, path)] == []


def test_types_that_compete_for_a_key_agree_on_its_shape():
    shapes = defaultdict(set)
    for _, key in (each for provider in PROVIDERS for each in keys_of(provider)):
        on_duplicate = None if key.is_name else key.on_duplicate
        shapes[key.namespace].add((len(key.parts), key.scope, key.case == "insensitive", on_duplicate))
    assert {namespace: found for namespace, found in shapes.items() if len(found) > 1} == {}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_scope_fits_its_type(provider):
    placing = {"project", "region", "location", "zone"}
    inner = [(kind, key) for kind, key in keys_of(provider) if key.scope in ("parent", "resource_group")]
    assert [kind for kind, key in inner if placing.issuperset(key.within)] == []
    assert [kind for kind, key in keys_of(provider) if key.scope == "region" and FACTS.is_regionless(kind)] == []


def test_most_of_aws_is_covered():
    types = schema_of("aws").resource_types
    assert sum(FACTS.identity(kind).is_covered for kind in types) >= 0.85 * len(types)


def test_no_generated_name_of_aws_repeats_a_written_key():
    """One clash would be reported twice."""
    names = {kind: key.attribute for kind, key in keys_of("aws") if key.is_name}
    others = [(kind, [part.path for part in key.parts]) for kind, key in keys_of("aws") if not key.is_name]
    assert [kind for kind, paths in others if names.get(kind) in paths] == []
