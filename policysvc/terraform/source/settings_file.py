"""Reads our own small HCL files, such as `policysvc.hcl`. Any fault is a `ConfigError` with its file and line."""

import re
from pathlib import Path
from typing import Any

from policysvc.model.errors import ConfigError
from policysvc.model.location import Location
from policysvc.terraform.source.blocks import whole_body
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import evaluate
from policysvc.terraform.source.syntax import Attribute, Block, SourceText, SyntaxFault, parsed
from policysvc.terraform.source.values import Unknown, ValueSet, first_unknown

_BARE_DATE = re.compile(r"\d{4}-\d\d?-\d\d?")


def read_blocks(path: Path) -> Block:
    """Return the file's body, as a block without kind or labels."""
    try:
        file = SourceText(str(path), path.read_text("utf-8-sig"), _refuse)
    except OSError as error:
        raise ConfigError(f"{path}: it cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: it is not UTF-8 text; save it as UTF-8") from None
    try:
        body = whole_body(file)
        _parse_all(body)
    except SyntaxFault as fault:
        raise ConfigError(f"{file.location(fault.offset)}: {fault.cause}") from None
    except RecursionError:
        raise ConfigError(f"{path}:1: it is nested too deeply") from None
    return body


def constant_value(attribute: Attribute) -> Any:
    """Return the attribute's value, in the types of JSON."""
    if _BARE_DATE.fullmatch(attribute.text):  # HCL would subtract the month and the day from the year
        raise ConfigError(f'{attribute.location}: put a date in double quotes, as in "2027-06-30"')
    value = evaluate(attribute.expression, Unknown, Budget())
    if first_unknown(value):
        advice = 'put text in double quotes ("), and write ${ as $${'
        raise ConfigError(f"{attribute.location}: the value must be a constant; {advice}")
    return _plain(value)


def _refuse(location: Location, cause: str) -> str:
    raise ConfigError(f"{location}: {cause}")


def _parse_all(block: Block) -> None:
    for attribute in block.attributes.values():
        parsed(attribute.expression)
    for nested in block.blocks:
        _parse_all(nested)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | ValueSet):
        return [_plain(item) for item in value]
    return float(value) if isinstance(value, float) else value
