"""Generated expressions give what real `terraform console` gives, or are unknown."""

import base64
import json
import os
import re
import subprocess

import pytest

from policysvc.model.limits import Limits
from policysvc.terraform.source.budget import Budget
from policysvc.terraform.source.evaluate import convert, evaluate
from policysvc.terraform.source.functions import FUNCTIONS
from policysvc.terraform.source.tree import Source
from policysvc.terraform.source.values import Unknown, ValueSet, first_unknown, leaves
from tests.support.programs import program
from tests.terraform.source.generated import VARIABLES, expressions

SEED = int(os.environ.get("DIFFERENTIAL_SEED", "1"))
TEXTS = expressions(SEED, 3000)
NAMES = re.findall(r'variable "(\w+)"', VARIABLES)
FAILS = "fails"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("differential")
    # One list for Terraform, and a local each for us, so that each has its own budget.
    results = "".join(f'try([{text}], "{FAILS}"),\n' for text in TEXTS)
    each = "".join(f'e{place} = try([{text}], "{FAILS}")\nbare{place} = [{text}]\n' for place, text in enumerate(TEXTS))
    (folder / "main.tf").write_text(f"{VARIABLES}locals {{\nall = [\n{results}]\n}}\n", encoding="utf-8")
    (folder / "ours").mkdir()
    (folder / "ours" / "main.tf").write_text(f"{VARIABLES}locals {{\n{each}}}\n", encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def terraform_results(folder):
    console = subprocess.run(
        [program("terraform"), "console", "-no-color"],
        input="base64encode(jsonencode(local.all))\n",
        cwd=folder,
        env={**os.environ, "CHECKPOINT_DISABLE": "1"},
        capture_output=True,
        text=True,
    )
    assert console.returncode == 0, console.stderr[:3000]
    return json.loads(base64.b64decode(json.loads(console.stdout.splitlines()[-1])))


@pytest.fixture(scope="module")
def root(folder):
    return Source.from_directory(folder / "ours", Limits()).root


def our_results(root, hidden=(), prefix="e"):
    variables = {}
    for name in NAMES:
        declared = root.block("variable", name).attributes
        value = evaluate(declared["default"].expression, {}.get, Budget())
        variables[name] = convert(value, declared["type"].expression) if "type" in declared else value
    variables |= {name: Unknown("hidden", name) for name in hidden}
    scope = {"var": variables}.get
    return [evaluate(root.local(f"{prefix}{place}").expression, scope, Budget()) for place in range(len(TEXTS))]


def pattern(part):
    """What a text with these known parts can be."""
    if isinstance(part, str):
        return re.escape(part)
    return "".join(map(pattern, part.parts)) if isinstance(part, Unknown) and part.parts else ".*"


def agrees(ours, theirs):
    if isinstance(ours, Unknown):
        if theirs is None or theirs == "":
            return not ours.is_filled and (theirs is not None or not ours.parts)
        return not ours.is_text or (isinstance(theirs, str) and bool(re.fullmatch(pattern(ours), theirs, re.DOTALL)))
    if isinstance(ours, ValueSet) and first_unknown(ours):
        return True
    if isinstance(ours, list | ValueSet):
        return isinstance(theirs, list) and len(ours) == len(theirs) and all(map(agrees, ours, theirs))
    if isinstance(ours, dict):
        return (
            isinstance(theirs, dict) and ours.keys() == theirs.keys() and all(agrees(ours[k], theirs[k]) for k in ours)
        )
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def as_strings(value):
    """A number and its conversion to a string have one origin, since they make the same name."""
    if isinstance(value, dict):
        return {key: as_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_strings(item) for item in value]
    return json.dumps(value) if isinstance(value, int | float) else value


def test_every_function_is_generated():
    assert set(FUNCTIONS) - set(re.findall(r"(\w+)\(", "\n".join(TEXTS))) == set()


def test_values_and_failures_match_terraform(root, terraform_results):
    rows = list(zip(TEXTS, our_results(root), terraform_results, strict=True))
    assert [row for row in rows if not agrees(*row[1:]) and not (row[2] == FAILS and first_unknown(row[1]))] == []
    assert sum(theirs != FAILS for _, _, theirs in rows) > 0.75 * len(rows)
    assert sum(first_unknown(ours) is not None for _, ours, _ in rows) < 0.01 * len(rows)


@pytest.mark.parametrize("hidden", [("region", "size"), ("enabled", "zones"), ("teams", "tags", "sites")])
def test_what_is_known_despite_unknown_variables_is_right(root, terraform_results, hidden):
    results = zip(TEXTS, our_results(root, hidden, "bare"), terraform_results, strict=True)
    rows = [row for row in results if row[2] != FAILS]
    assert [row for row in rows if not agrees(*row[1:])] == []
    assert sum(any(getattr(leaf, "parts", ()) for leaf in leaves(ours)) for _, ours, _ in rows) > 10

    by_origin = {}
    for text, ours, theirs in rows:
        if isinstance(ours, list) and isinstance(ours[0], Unknown) and ours[0].origin:
            by_origin.setdefault(ours[0].origin, {})[json.dumps(as_strings(theirs))] = text
    assert len(by_origin) > 50
    assert [values for values in by_origin.values() if len(values) > 1] == []
