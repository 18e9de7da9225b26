"""Writes values as HCL literals."""

import json


def as_hcl(value: str | list[str]) -> str:
    """Text stays text: nothing in it can start an interpolation or a directive."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")
