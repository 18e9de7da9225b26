"""YAML as the JSON that OPA makes of it."""

import json
import math
import re
from typing import Any

import yaml

from policysvc.model.errors import PolicyError

_TAG = "tag:yaml.org,2002:"
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO]?[0-7]+|0[bB][01]+|0|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


class _Loader(yaml.SafeLoader):
    """A loader like Go's, which has no base 60, has more ways to write a number, and ignores odd tags."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        if value in ("y", "Y", "n", "N"):
            return _TAG + "bool"
        if not value.startswith("_") and (digits := value.replace("_", "")):
            if _INTEGER.fullmatch(digits):
                return _TAG + "int"
            if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
                return _TAG + "float"
        return _TAG + "str" if ":" in value else tag


def _integer(_: _Loader, node: Any) -> int:
    digits = node.value.replace("_", "")
    return int(digits, 8 if re.fullmatch(r"[-+]?0[0-7]+", digits) else 0)


def _float(loader: _Loader, node: Any) -> float:
    """Read a float. OPA prints a whole number without a fraction, however it was written."""
    number = loader.construct_yaml_float(node)
    return int(number) if number.is_integer() else number


def _untagged(loader: _Loader, node: Any) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    return loader.construct_sequence(node, deep=True) if isinstance(node, yaml.SequenceNode) else node.value


_Loader.add_constructor(_TAG + "bool", lambda _, node: node.value.lower() in ("y", "yes", "true", "on"))
_Loader.add_constructor(_TAG + "int", _integer)
_Loader.add_constructor(_TAG + "float", _float)
_Loader.add_constructor(_TAG + "timestamp", _untagged)  # JSON has no dates
_Loader.add_multi_constructor(None, lambda loader, _, node: _untagged(loader, node))


def parse_yaml(text: str, file: str) -> Any:
    """Parse the first document, which is all that OPA reads."""
    try:
        return json.loads(json.dumps(next(yaml.load_all(text, _Loader), None), allow_nan=False))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PolicyError(f"{file}:{line}: not valid YAML ({error.problem}). Fix it, or move it away.") from None
    except (yaml.YAMLError, TypeError, ValueError):
        raise PolicyError(f"{file} holds something that JSON cannot express. Fix it, or move it away.") from None
