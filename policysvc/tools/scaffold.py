"""The files that `init` and `new` write, with those that let `opa check`, regal and an editor understand a rule."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from string import Template

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.errors import BadInput
from policysvc.model.limits import Limits
from policysvc.model.run import Run
from policysvc.policy.configuration.config import UNCHECKED_RULE
from policysvc.policy.input import policy_input
from policysvc.policy.sets.files import walk
from policysvc.policy.sets.library import FILE_PREFIX, read_library
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.read import read_plan
from policysvc.testing.files import require_absent
from policysvc.testing.fixtures import EXPECTED, FIXTURES, PLAN

_STARTER = Path(__file__).with_name("starter")
_KEYWORDS = "as contains data default else every false if import in input not null package some true with"

# policysvc passes over hidden folders, so rules always run with the installed library.
LIBRARY_COPY = ".policysvc"
_LIBRARY_PACKAGE = re.compile(r"^\ufeff?package\s+lib\.(\w+)\s*$", re.MULTILINE)


def starter_config() -> str:
    return (_STARTER / "policysvc.hcl.template").read_text(encoding="utf-8")


def new_rule(name: str, home: Path) -> dict[Path, str]:
    _check_name(name)
    if (home / "policies.hcl").exists():
        raise BadInput(f"{home} is an HCP Terraform policy set, whose input differs. Choose another folder with --dir.")
    folder = home / name
    require_absent(folder, "Choose another name.")
    declaration = re.compile(rf"^\ufeff?package\s+rules\.{name}\s*$", re.MULTILINE)
    for file, text in _rego_texts(home).items():
        if declaration.search(text):
            raise BadInput(f"{file} defines the rule {name} already. Choose another name.")
    templates = {
        folder / f"{name}.rego": "rule.rego.template",
        folder / f"{name}_test.rego": "rule_test.rego.template",
        folder / FIXTURES / "two_queues" / PLAN: PLAN,
        folder / FIXTURES / "two_queues" / EXPECTED: "expected.json.template",
    }
    return {
        path: Template((_STARTER / template).read_text(encoding="utf-8")).substitute(name=name)
        for path, template in templates.items()
    }


def _rego_texts(home: Path) -> dict[Path, str]:
    files = [home / file for file in walk(home) if file.endswith(".rego")] if home.is_dir() else []
    return {file: file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file()}


def _check_name(name: str) -> None:
    if not re.fullmatch("[a-z][a-z0-9_]{0,63}", name):
        nearest = re.sub("[^a-z0-9]+", "_", name.lower()).lstrip("_0123456789").rstrip("_")[:64] or "owner_tag"
        raise BadInput(f"A rule's name is up to 64 small letters, digits and underscores, such as {nearest}.")
    if name.endswith("_test") or name in (FIXTURES, UNCHECKED_RULE, *_KEYWORDS.split()):
        raise BadInput(f"{name} has a meaning of its own to Rego or policysvc. Choose another name.")


def library_copy(home: Path) -> dict[Path, str]:
    """Return the files of our library, without the packages that the folder defines itself."""
    own = {name for text in _rego_texts(home).values() for name in _LIBRARY_PACKAGE.findall(text)}
    copy = {home / LIBRARY_COPY / file.removeprefix(FILE_PREFIX): text for file, text in read_library().texts.items()}
    return {path: text for path, text in copy.items() if path.stem not in own}


def missing_settings(home: Path) -> dict[Path, str]:
    files = {}
    if not _any_exists([home.resolve(), *home.resolve().parents], ".regal/config.yaml", ".regal.yaml"):
        files[home / ".regal" / "config.yaml"] = (_STARTER / "regal.yaml.template").read_text(encoding="utf-8")
    if not _any_exists([home], "input.json", "input.yaml"):
        with (_STARTER / "plan.json").open("rb") as stream:
            subject = Subject(read_plan(stream, Limits()), None, Run("acme", "example"), load_facts())
        files[home / "input.json"] = json.dumps(policy_input(subject), indent=2) + "\n"
    return files


def _any_exists(folders: Iterable[Path], *names: str) -> bool:
    return any((folder / name).exists() for folder in folders for name in names)
