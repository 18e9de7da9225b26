"""Reads `policysvc.hcl`. Every error gives the file and line."""

import hashlib
import json
import posixpath
from collections.abc import Callable
from datetime import date
from functools import cache, partial
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

from policysvc.model.errors import ConfigError
from policysvc.model.report import BUILTIN, Level, OnUnknown
from policysvc.model.spelling import did_you_mean
from policysvc.policy.configuration.config import (
    AccountMapping,
    Config,
    RuleSetting,
    Scope,
    SetSetting,
    Waiver,
    split_tag,
)
from policysvc.terraform.source.settings_file import constant_value, read_blocks
from policysvc.terraform.source.syntax import Block

_LABEL_COUNTS = {"rule": 1, "policy_set": 1, "waiver": 0, "account_mapping": 0}


def read_config(path: Path, root: Path | None = None) -> Config:
    """Read and check a `policysvc.hcl`.

    `root` stands for the top of the file system, in a copy of someone else's files. No path leads out of it.
    """
    folder = partial(_folder, path, root)
    body = read_blocks(path)
    blocks: dict[str, list[tuple[Block, dict[str, Any]]]] = {kind: [] for kind in _LABEL_COUNTS}
    for block in body.blocks:
        _check_header(block)
        blocks[block.kind].append((block, _arguments(block, block.kind)))
    top = _arguments(body, "file")
    names = [block.labels[0] for block, _ in blocks["policy_set"]]
    for position, (block, _) in enumerate(blocks["policy_set"]):
        if names[position] in (BUILTIN, *names[:position]):
            raise ConfigError(
                f"{block.location}: a policy set named {names[position]!r} already exists. Rename this one."
            )

    content = [top, {kind: [(block.labels, values) for block, values in found] for kind, found in blocks.items()}]
    return Config(
        rules=tuple(_rule(*entry) for entry in blocks["rule"]),
        policy_sets=tuple(_policy_set(folder, *entry) for entry in blocks["policy_set"]),
        waivers=tuple(_waiver(*entry) for entry in blocks["waiver"]),
        account_mappings=tuple(_account_mapping(*entry) for entry in blocks["account_mapping"]),
        fail_on_unchecked=top.get("fail_on_unchecked", False),
        full_input=top.get("full_input", False),
        cloud_facts=tuple(folder(text, body, "cloud_facts") for text in top.get("cloud_facts", ())),
        allowed_builtins=tuple(top.get("allowed_builtins", ())),
        digest=hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest(),
    )


def _check_header(block: Block) -> None:
    if block.kind not in _LABEL_COUNTS:
        raise ConfigError(f"{block.location}: unknown block {block.kind!r}. {did_you_mean(block.kind, _LABEL_COUNTS)}")
    if len(block.labels) != _LABEL_COUNTS[block.kind]:
        label = ' "NAME"' * _LABEL_COUNTS[block.kind]
        raise ConfigError(f"{block.location}: write this block as {block.kind}{label} {{ ... }}.")
    for nested in block.blocks:
        raise ConfigError(f"{nested.location}: {block.kind} holds no blocks. Write {nested.kind} = {{ ... }}.")


def _arguments(block: Block, kind: str) -> dict[str, Any]:
    schema = _schemas()[kind]
    for name, attribute in block.attributes.items():
        if name not in schema["properties"]:
            raise ConfigError(f"{attribute.location}: unknown key {name!r}. {did_you_mean(name, schema['properties'])}")
    values = {name: constant_value(attribute) for name, attribute in block.attributes.items()}
    for error in Draft202012Validator(schema).iter_errors(values):
        if not error.path:
            raise ConfigError(f"{block.location}: in this {kind} block, {error.message}.")
        name = str(error.path[0])
        example = json.dumps(schema["properties"][name]["examples"][0], separators=(", ", " = "))
        problem = f"this value has the wrong form. Write it like {name} = {example}."
        if error.validator == "enum":
            choices: Any = error.validator_value
            problem = f"unknown value {error.instance!r}. {did_you_mean(str(error.instance), choices)}"
        raise ConfigError(f"{block.attributes[name].location}: {name}: {problem}")
    return values


@cache
def _schemas() -> dict[str, Any]:
    schemas = dict(json.loads(Path(__file__).with_name("config.schema.json").read_bytes())["$defs"])
    for kind in _LABEL_COUNTS:
        schemas[kind]["properties"] |= schemas["scope"]["properties"]
    return schemas


def read_scope(block: Block) -> Scope:
    """Read the scope of a block in another file, which has only the keys of a scope."""
    return _scope(block, _arguments(block, "scope"))


def _scope(block: Block, values: dict[str, Any]) -> Scope:
    for pattern in values.get("tags", ()):
        if "," in pattern or not split_tag(pattern)[0]:
            raise ConfigError(
                f"{block.attributes['tags'].location}: tags: no tag can match {pattern!r}. "
                'Write each as "key" or "key=value", like tags = ["pci", "env=prod"].'
            )
    patterns = {key: tuple(values.get(key, ())) for key in ("organizations", "workspaces")}
    patterns |= {key: tuple(map(str.strip, values.get(key, ()))) for key in ("projects", "tags", "exclude_workspaces")}
    # Reports say this, and their readers have no use for the server's folders.
    return Scope(**patterns, place=f"The {block.kind} block at {Path(block.location.file).name}:{block.location.line}")


def _account_mapping(block: Block, values: dict[str, Any]) -> AccountMapping:
    if values.keys().isdisjoint(("workspaces", "projects", "tags", "exclude_workspaces")):
        raise ConfigError(
            f"{block.location}: in this account_mapping block, 'workspaces' is a required property, "
            "unless projects, tags or exclude_workspaces choose them."
        )
    accounts = {cloud: text.lower() for cloud, text in values.items() if isinstance(text, str)}
    return AccountMapping(accounts, _scope(block, values))


def beneath(root: Path, path: str) -> Path:
    return root / posixpath.normpath(f"/{path}").lstrip("/")


def _folder(config: Path, root: Path | None, text: str, block: Block, key: str) -> Path:
    folder = beneath(root, str(config.parent.relative_to(root) / text)) if root else config.parent / text
    if not folder.is_dir():
        raise ConfigError(f"{block.attributes[key].location}: {folder} is not a folder. Paths start from this file.")
    return folder


def _policy_set(folder: Callable[[str, Block, str], Path], block: Block, values: dict[str, Any]) -> SetSetting:
    return SetSetting(
        block.labels[0],
        folder(values["path"], block, "path"),
        _scope(block, values),
        tuple(folder(text, block, "libraries") for text in values.get("libraries", ())),
        tuple(values.get("namespaces", ())),
        _on_unknown(values),
    )


def _on_unknown(values: dict[str, Any]) -> OnUnknown | None:
    return OnUnknown(values["on_unknown"]) if "on_unknown" in values else None


def _rule(block: Block, values: dict[str, Any]) -> RuleSetting:
    level = Level(values["enforcement_level"]) if "enforcement_level" in values else None
    return RuleSetting(
        block.labels[0],
        str(block.location),
        _scope(block, values),
        level,
        values.get("only_new"),
        values.get("parameters", {}),
        _on_unknown(values),
    )


def _waiver(block: Block, values: dict[str, Any]) -> Waiver:
    try:
        expires = date.fromisoformat(values["expires"])
    except ValueError:
        place = block.attributes["expires"].location
        raise ConfigError(f'{place}: expires is not a date. Write year, month and day, as "2027-06-30".') from None
    addresses = (values["address"],) if isinstance(values["address"], str) else tuple(values["address"])
    return Waiver(
        values["rule"],
        addresses,
        values["reason"],
        values["owner"],
        expires,
        str(block.location),
        _scope(block, values),
        values.get("message"),
    )
