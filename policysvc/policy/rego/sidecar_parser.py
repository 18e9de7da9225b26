"""Parses Rego v1 in a running OPA. Its trees have no line numbers, and only the package's METADATA."""

import re
from collections.abc import Mapping
from contextlib import closing

import yaml

from policysvc.model.limits import Limits
from policysvc.policy.opa.bundle import ANSWER, Bundle
from policysvc.policy.opa.client import Opa
from policysvc.policy.opa.servers import Sidecar
from policysvc.policy.rego.parser import ParsedFile

_PARSER = Bundle.of("parser", f"import rego.v1\n{ANSWER}[file] := rego.parse_module(file, input[file])", {})
_PACKAGE_METADATA = re.compile(r"^# METADATA\n((?:#.*\n)+)package ", re.MULTILINE)


def parse_in_sidecar(texts: Mapping[str, str], url: str) -> dict[str, ParsedFile]:
    with closing(Opa(Sidecar(url), Limits())) as opa:
        trees = opa.evaluate(_PARSER, texts)
    for file, tree in trees.items():
        tree["package"]["location"] = {"row": 1}
        if comment := _PACKAGE_METADATA.search(texts[file]):
            tree["annotations"] = [{"scope": "package"} | yaml.safe_load(re.sub("(?m)^#", "", comment[1]))]
    return {file: ParsedFile(trees[file], is_v0=False) for file in texts}
