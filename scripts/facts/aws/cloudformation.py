"""CloudFormation's schema of the objects that a call creates, from cfn-lint."""

import json
from collections import defaultdict
from functools import cache
from importlib.resources import files

from policysvc.providers.generator.keys import letters
from policysvc.terraform.plan.model import Json
from scripts.facts.aws.api import Calls


def schema_for(calls: Calls) -> Json | None:
    """The type that is named for the call's noun, and whose handler needs the right to make that call."""
    model = calls.create.service_model
    found = [
        schema
        for schema in _by_permission().get(f"{model.signing_name}:{calls.create.name}".lower(), ())
        if calls.noun.endswith(letters(schema["typeName"].rpartition(":")[2]))
    ]
    named = [each for each in found if letters(each["typeName"].split("::")[1]) == letters(calls.service)]
    return next((each[0] for each in (named, found) if len(each) == 1), None)


def chosen_identifier(schema: Json) -> list[str]:
    """The properties of the primary identifier, if a template gives them all."""
    pointers = schema.get("primaryIdentifier", ())
    is_chosen = set(pointers).isdisjoint(schema.get("readOnlyProperties", ()))
    return [pointer.removeprefix("/properties/") for pointer in pointers] if is_chosen else []


def property_named(schema: Json, name: str) -> Json:
    found: Json = next((each for key, each in schema["properties"].items() if letters(key) == letters(name)), {})
    shared: Json = schema.get("definitions", {}).get(found.get("$ref", "").rpartition("/")[2], {})
    return shared | found


@cache
def _by_permission() -> dict[str, list[Json]]:
    folder = files("cfnlint") / "data" / "schemas"
    found = defaultdict(list)
    for digest in json.loads((folder / "providers" / "us-east-1.json").read_bytes()).values():
        schema = json.loads((folder / "resources" / f"{digest}.json").read_bytes())
        for permission in set(schema.get("handlers", {}).get("create", {}).get("permissions", ())):
            found[permission.lower()].append(schema)
    return found
