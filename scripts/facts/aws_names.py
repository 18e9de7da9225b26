"""AWS name scopes. A name is a key if the API deletes by the name that it was given at creation.

cfn-lint's primary identifiers and the provider's identity schemas confirm a key, and serve where the API takes an ARN.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import botocore.session

from scripts.facts.rows import Row, own_name
from scripts.facts.schemas import Json, arguments, block, identity, provider_schema

# Terraform's prefix, where it is not the API's name: the API, and what that calls the prefix's part of a type.
_APIS = {
    "api_gateway": ("apigateway", ""),
    "cloudwatch_event": ("events", ""),
    "cloudwatch_log": ("logs", ""),
    "cognito": ("cognito-idp", ""),
    "db": ("rds", "db"),
    "dx": ("directconnect", ""),
    "elasticache": ("elasticache", "cache"),
    "msk": ("kafka", ""),
    "neptune": ("neptune", "db"),
    "docdb": ("docdb", "db"),
    "rds": ("rds", "db"),
    "redshift": ("redshift", "cluster"),
    "s3control": ("s3control", ""),
    "sfn": ("stepfunctions", ""),
}
_TAKEN = re.compile("AlreadyExist|Duplicate|NameInUse|NameExists|ResourceInUse|ResourceExists")


def propose() -> Iterator[Row]:
    for kind in provider_schema("aws")["resource_schemas"]:
        keys: dict[str, list[str]] = {}
        create = None
        if found := _api_key(kind):
            service, create, key = found
            keys[
                f"botocore {service} {create.name} ({', '.join([*_taken_errors(create), 'deleted by this name'])})"
            ] = key
        if primary := _primary_identifier(kind):
            keys[f"cfn-lint {primary[0]} primaryIdentifier"] = primary[1]
        if (key := [part for part in identity(kind) if part not in ("account_id", "region")]) and arguments(
            kind
        ).keys() >= set(key):
            keys["provider identity schema"] = key
        # The widest key is the cautious one: it makes fewer names clash.
        parts = list(dict.fromkeys(part for key in keys.values() for part in key))
        if (name := own_name(kind, parts)) is None:
            continue
        parents = [part for part in parts if part != name]
        scope = "parent" if parents else "region" if "region" in block(kind)["attributes"] else "account"
        yield Row(kind, name, scope, ",".join(parents), "unknown", "", _on_duplicate(create), "; ".join(keys))


def _plain(text: str) -> str:
    return re.sub("[^a-z0-9]", "", text.lower())


def _as_arguments(kind: str, members: list[str], noun: str) -> list[str] | None:
    """The Terraform arguments for an API's members, if each has one."""
    by_plain = {_plain(name): name for name in arguments(kind)}
    found = []
    for member in map(_plain, members):
        is_own_name = member.endswith("name") and noun.endswith(member.removesuffix("name"))
        found.append(by_plain.get(member) or (by_plain.get("name") if is_own_name else None))
    return [name for name in found if name] if found and all(found) else None


def _api_key(kind: str) -> tuple[str, Any, list[str]] | None:
    words = kind.split("_")[1:]
    for length in range(len(words), 0, -1):
        prefix = "_".join(words[:length])
        service, implied = _APIS.get(prefix) or (_services().get(_plain(prefix)), "")
        if service is None:
            continue
        model, operations = _model(service)
        rest = "".join(words[length:])
        for noun in (rest, implied + rest, words[length - 1] + rest):
            create, delete = (
                operations.get(f"create{noun}") or operations.get(f"put{noun}"),
                operations.get(f"delete{noun}"),
            )
            if not create or not delete:
                continue
            creation, deletion = model.operation_model(create), model.operation_model(delete).input_shape
            members = (
                [member for member in deletion.required_members if not member.endswith("AccountId")] if deletion else []
            )
            if creation.input_shape and (key := _as_arguments(kind, members, noun)):
                return service, creation, key
    return None


def _taken_errors(create: Any) -> list[str]:
    return [shape.name for shape in create.error_shapes if _TAKEN.search(shape.name)][:1]


def _on_duplicate(create: Any) -> str:
    if create is None:
        return "unknown"
    if create.name.startswith("Put"):
        return "unknown" if _taken_errors(create) else "adopts silently"
    return "error" if _taken_errors(create) else "unknown"


@cache
def _services() -> dict[str, str]:
    return {_plain(service): service for service in botocore.session.get_session().get_available_services()}


@cache
def _model(service: str) -> tuple[Any, dict[str, str]]:
    model = botocore.session.get_session().get_service_model(service)
    return model, {_plain(operation): operation for operation in model.operation_names}


def _primary_identifier(kind: str) -> tuple[str, list[str]] | None:
    schema = _cloudformation().get(_plain(kind))
    if schema is None or set(schema["primaryIdentifier"]) & set(schema.get("readOnlyProperties", ())):
        return None
    members = [pointer.rpartition("/")[2] for pointer in schema["primaryIdentifier"]]
    key = _as_arguments(kind, members, _plain(kind))
    return (schema["typeName"], key) if key else None


@cache
def _cloudformation() -> dict[str, Json]:
    folder = files("cfnlint") / "data" / "schemas"
    digests = json.loads((folder / "providers" / "us-east-1.json").read_text())
    schemas = (json.loads((folder / "resources" / f"{digest}.json").read_text()) for digest in digests.values())
    return {_plain(schema["typeName"]): schema for schema in schemas if "primaryIdentifier" in schema}
