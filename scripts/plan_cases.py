"""Remake the plans in tests/cases with real Terraform or OpenTofu, against stand-ins on loopback.

    python scripts/plan_cases.py [CASE...]

Without arguments, every case that has a recipe.json is planned. tests/cases/README.md describes a case's files.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from scripts.cloud_stand_ins import clouds, empty_clouds  # noqa: E402
from tests.support.programs import package, program  # noqa: E402

CASES = ROOT / "tests" / "cases"
# conda-forge has no google-beta. The google binary serves under that name, for the types that both have.
SERVED_BY = {"google-beta": "google"}
# Every provider is served as hashicorp's, and these under their own source too.
OTHER_SOURCES = {"github": "integrations/github"}


class PlanError(Exception):
    pass


@dataclass
class Workspace:
    """One state, to which a case's configurations are applied in turn."""

    executable: Path
    folder: Path
    environment: dict[str, str]

    def run(self, *arguments: str, must_fail: bool = False) -> str:
        done = subprocess.run(
            [self.executable, *arguments],
            cwd=self.folder / "configuration",
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if bool(done.returncode) != must_fail:
            raise PlanError(f"{self.executable.name} {arguments[0]} exited with {done.returncode}\n{done.stderr}")
        return done.stdout

    def load(self, configuration: Path) -> None:
        shutil.rmtree(self.folder / "configuration", ignore_errors=True)
        shutil.copytree(configuration, self.folder / "configuration")
        self.run("get")

    def apply(self, configuration: Path, must_fail: bool = False) -> None:
        self.load(configuration)
        self.run("apply", "-auto-approve", "-state=../terraform.tfstate", must_fail=must_fail)

    def plan(self, configuration: Path, arguments: list[str]) -> str:
        self.load(configuration)
        self.run("plan", "-state=../terraform.tfstate", "-out=../tfplan", *arguments)
        return self.run("show", "-json", "../tfplan")


def cli_configuration(providers: dict[str, str], folder: Path) -> str:
    """Use the installed providers in place: `init` would hash a gigabyte before every command."""
    overrides = []
    for name, version in providers.items():
        plugins = package(f"terraform-provider-{SERVED_BY.get(name, name)}={version}") / "plugins"
        link = folder / name / f"terraform-provider-{name}"
        link.parent.mkdir()
        link.symlink_to(next(plugins.glob("*/*/*/*/*/terraform-provider-*")))
        for source in filter(None, (f"hashicorp/{name}", OTHER_SOURCES.get(name))):
            overrides.append(f'"registry.terraform.io/{source}" = {json.dumps(str(link.parent))}\n')
    return f"provider_installation {{\ndev_overrides {{\n{''.join(overrides)}}}\n}}\n"


def open_workspace(case: Path, folder: Path, stand_ins: dict[str, str]) -> Workspace:
    recipe = json.loads((case / "recipe.json").read_text())
    (folder / "cli.tfrc").write_text(cli_configuration(recipe["providers"], folder))
    environment = recipe.get("environment", {}) | stand_ins
    environment |= {"TF_CLI_CONFIG_FILE": str(folder / "cli.tfrc"), "TF_CLI_ARGS": "-no-color"}
    environment["GOGC"] = "400"  # a provider is started many times, and spends much of its short life collecting
    if (case / "aws_config").exists():
        environment["AWS_CONFIG_FILE"] = str(case / "aws_config")
    return Workspace(program(recipe["program"]), folder, environment)


def remake(case: Path, workspace: Workspace) -> None:
    if (case / "state.json").exists():
        shutil.copy(case / "state.json", workspace.folder / "terraform.tfstate")
    if (case / "before").exists():
        workspace.apply(case / "before")
    if (case / "interrupted").exists():
        workspace.apply(case / "interrupted", must_fail=True)
    arguments = json.loads((case / "recipe.json").read_text()).get("plan_arguments", [])
    plan = workspace.plan(case / "src", arguments)
    if str(workspace.folder) in plan:
        raise PlanError("the plan holds a path of this machine. Keep path.cwd and abspath() out of the configuration.")
    (case / "plan.json").write_text(plan)


def replan(case: Path, stand_ins: dict[str, str]) -> None:
    """Emptying the stand-ins takes seconds, and only an apply leaves anything in them."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            remake(case, open_workspace(case, Path(folder), stand_ins))
    finally:
        if (case / "before").exists() or (case / "interrupted").exists():
            empty_clouds(stand_ins)


def main() -> int:
    known = sorted(recipe.parent.name for recipe in CASES.glob("*/recipe.json"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="the name of a folder in tests/cases")
    names = parser.parse_args().cases or known
    if unknown := sorted(set(names) - set(known)):
        parser.error(f"no recipe.json in tests/cases for: {', '.join(unknown)}")

    failed = False
    with tempfile.TemporaryDirectory() as home, clouds(Path(home)) as stand_ins:
        for name in names:
            try:
                replan(CASES / name, stand_ins)
                print(f"{name}: planned", flush=True)
            except PlanError as error:
                failed = True
                print(f"{name}: {error}", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
