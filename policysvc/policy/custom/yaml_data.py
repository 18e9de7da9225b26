"""YAML as the JSON that OPA makes of it."""

import json
from typing import Any

import yaml

from policysvc.errors import PolicyError


class _Loader(yaml.SafeLoader):
    """JSON has no dates, so `2027-06-30` stays text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def parse_yaml(text: str, file: str) -> Any:
    """The first document, which is all that OPA reads."""
    try:
        return json.loads(json.dumps(next(yaml.load_all(text, _Loader), None), allow_nan=False))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PolicyError(f"{file}:{line}: not valid YAML ({error.problem}). Fix it, or move it away.") from None
    except (yaml.YAMLError, TypeError, ValueError):
        raise PolicyError(f"{file} holds something that JSON cannot express. Fix it, or move it away.") from None
