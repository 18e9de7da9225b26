"""What the AWS provider is sure to compute at apply: the start of an ARN, and an `aws_iam_policy_document`.

The policy has the provider's statements and members. The order of a list with unknown members is not the provider's.
"""

from dataclasses import replace
from typing import Any

from policysvc.inventory.model import Resource
from policysvc.inventory.values.from_plan import marks_of
from policysvc.providers.partitions import partition_of
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json
from policysvc.terraform.source.values import Undecided, Unknown, awaited, first_unknown

# What follows the partition.
_SERVICES = {
    "aws_cloudwatch_log_group": "logs:",
    "aws_dynamodb_table": "dynamodb:",
    "aws_iam_policy": "iam::",
    "aws_iam_role": "iam::",
    "aws_iam_user": "iam::",
    "aws_kms_key": "kms:",
    "aws_lambda_function": "lambda:",
    "aws_s3_bucket": "s3:::",
    "aws_secretsmanager_secret": "secretsmanager:",
    "aws_sns_topic": "sns:",
    "aws_sqs_queue": "sqs:",
}

POLICY_TYPE = "aws_iam_policy_document"
POLICY_RESULTS = ("json", "minified_json")
SOURCES, OVERRIDES = "source_policy_documents", "override_policy_documents"
POLICY_ARGUMENTS = ("version", "policy_id", "statement", SOURCES, OVERRIDES)


def start_of_arn(resource: Resource) -> tuple[str, bool]:
    """Return the text that the resource's `arn` begins with, and whether that is all of it."""
    partition = partition_of(resource.region.value or resource.provider.region.value or "")
    if not resource.managed or partition is None:
        return "arn:", False
    start = f"arn:{partition.name}:{_SERVICES.get(resource.type, '')}"
    name = resource.values.get("bucket") if resource.type == "aws_s3_bucket" else None
    is_secret = follow(marks_of(resource), ("bucket",)) is True
    return (start + name, True) if isinstance(name, str) and name and not is_secret else (start, False)


def merged_policy(arguments: Json, sources: list[Any], overrides: list[Any]) -> Json:
    """Build the policy from its arguments and decoded documents. Raise `Undecided` if its statements are not known."""
    statements = arguments["statement"] or []
    if not isinstance(statements, list) or not all(isinstance(each, dict) for each in statements):
        raise Undecided
    own = {
        "Version": arguments["version"] or "2012-10-17",
        "Id": _as_text(arguments["policy_id"]),
        "Statement": list(map(_statement, statements)),
    }
    documents = [*sources, own, *overrides]
    if not all(isinstance(each, dict) and isinstance(each.get("Statement", []), list) for each in documents):
        raise Undecided
    versions = [each["Version"] for each in documents if each.get("Version")]
    ids = [each["Id"] for each in documents if each.get("Id")]
    merged = {
        "Version": _as_text(first_unknown(versions)) or max(map(str, versions)),
        "Id": ids[-1] if ids else None,
        "Statement": _merged_statements([each["Statement"] for each in documents if each.get("Statement")]),
    }
    return _without_empty(merged)


def _merged_statements(lists: list[list[Any]]) -> list[Any]:
    """Merge lists of statements. A statement takes the place of an earlier one with its Sid."""
    if len(lists) == 1:
        return lists[0]
    merged: dict[Any, Json] = {}
    for statement in (each for statements in lists for each in statements):
        if not isinstance(statement, dict) or not isinstance(statement.get("Sid") or "", str):
            raise Undecided
        merged[statement.get("Sid") or len(merged)] = _without_empty(statement)
    return list(merged.values())


def _statement(block: Json) -> Json:
    members = {
        "Sid": _as_text(block.get("sid")),
        "Effect": _as_text(block.get("effect")) or "Allow",
        "Action": _one_or_list(_descending(block.get("actions"))),
        "NotAction": _one_or_list(_descending(block.get("not_actions"))),
        "Resource": _one_or_list(_with_variables(_descending(block.get("resources")))),
        "NotResource": _one_or_list(_with_variables(_descending(block.get("not_resources")))),
        "Principal": _principals(block.get("principals") or []),
        "NotPrincipal": _principals(block.get("not_principals") or []),
        "Condition": _conditions(block.get("condition") or []),
    }
    return _without_empty(members)


def _principals(blocks: Any) -> Any:
    by_type = _grouped(blocks, ("type",), "identifiers")
    if isinstance(by_type, Unknown):
        return by_type
    if list(by_type) == [("*",)]:
        return "*" if by_type["*",] == ["*"] else first_unknown(by_type) or {"*": _one_or_list(by_type["*",])}
    return {kind: _one_or_list(_descending(identifiers)) for (kind,), identifiers in by_type.items()}


def _conditions(blocks: Any) -> Any:
    by_test = _grouped(blocks, ("test", "variable"), "values")
    if isinstance(by_test, Unknown):
        return by_test
    found: Json = {}
    for (test, variable), values in by_test.items():
        found.setdefault(test, {})[variable] = _one_or_list(values)
    return found


def _grouped(blocks: Any, keys: tuple[str, ...], member: str) -> dict[tuple[str, ...], Any] | Unknown:
    """Join the lists of the blocks that have the same keys."""
    groups: dict[tuple[str, ...], Any] = {}
    for block in blocks if isinstance(blocks, list) else [blocks]:
        if unknown := first_unknown([block.get(key) for key in keys] if isinstance(block, dict) else block):
            return _depending_on(unknown)
        key = tuple(str(block.get(each)) for each in keys)
        lists = groups.get(key, []), _with_variables(block.get(member) or [])
        unknown = next((each for each in lists if isinstance(each, Unknown)), None)
        groups[key] = _depending_on(unknown) if unknown else [*lists[0], *lists[1]]
    return groups


def _depending_on(value: Unknown) -> Unknown:
    return Unknown(value.reason, made_from=awaited(value))


def _descending(items: Any) -> Any:
    if not isinstance(items, list):
        return items
    known = sorted((item for item in items if isinstance(item, str)), reverse=True)
    return known + [item for item in items if isinstance(item, Unknown)]


def _one_or_list(items: Any) -> Any:
    if isinstance(items, list):
        return _as_text(items[0]) if len(items) == 1 else list(map(_as_text, items))
    return items and _depending_on(items)


def _with_variables(value: Any) -> Any:
    """Turn `&{` into the `${` of IAM's own variables, as the data source does."""
    if isinstance(value, list):
        return list(map(_with_variables, value))
    if isinstance(value, Unknown):
        return replace(value, parts=tuple(map(_with_variables, value.parts)))
    return value.replace("&{", "${") if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return replace(value, is_text=True) if isinstance(value, Unknown) else value


def _without_empty(members: Json) -> Json:
    return {name: value for name, value in members.items() if value}
