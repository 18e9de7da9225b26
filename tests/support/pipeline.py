"""A pipeline's folder, in which real Terraform plans and the real command line checks."""

import json
import os
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from scripts.facts.schemas import PROVIDERS
from scripts.plan_cases import cli_configuration
from tests.support.programs import program


def terraform_environment(home, providers, settings, program_name="terraform"):
    """All that Terraform and policysvc get, so that none of the developer's credentials reach them."""
    (home / "bin").mkdir(parents=True)
    (home / "bin" / program_name).symlink_to(program(program_name))
    (home / "cli.tfrc").write_text(
        cli_configuration({name: PROVIDERS[name]["versions"][0] for name in providers}, home)
    )
    path = os.pathsep.join([str(home / "bin"), str(program("opa").parent), os.defpath])
    fixed = {"HOME": str(home), "CHECKPOINT_DISABLE": "1", "GOGC": "400", "TF_CLI_CONFIG_FILE": str(home / "cli.tfrc")}
    # With an empty cache, policysvc would compile its built-in rules again.
    return fixed | settings | {"PATH": path, "XDG_CACHE_HOME": str(user_cache_path())}


class Pipeline:
    def __init__(self, folder, environment, program_name="terraform"):
        self.folder, self.environment, self._program = folder, environment, program(program_name)
        folder.mkdir(exist_ok=True)

    def write(self, text, file="main.tf"):
        (self.folder / file).write_text(text)
        return self

    def plan(self):
        self.terraform("plan", "-out=tfplan")
        (self.folder / "plan.json").write_text(self.terraform("show", "-json", "tfplan").stdout)
        return self

    def apply(self, must_succeed=True):
        # Providers spend most of an apply waiting between polls.
        return self.terraform("apply", "-auto-approve", "-parallelism=64", must_succeed=must_succeed)

    def lose_state(self, is_kept=lambda _: False):
        """What it made is then in no state."""
        file = self.folder / "terraform.tfstate"
        state = json.loads(file.read_text())
        file.write_text(json.dumps(state | {"resources": list(filter(is_kept, state["resources"]))}))
        return self

    def terraform(self, command, *arguments, must_succeed=True):
        done = self._run(self._program, command, "-no-color", *arguments)
        assert (done.returncode == 0) is must_succeed, done.stdout + done.stderr
        return done

    def check(self, *arguments, **variables):
        policysvc = Path(sys.executable).with_name("policysvc")
        return self._run(policysvc, "check", "plan.json", "--source", ".", *arguments, **variables)

    def preflight(self, *arguments, **variables):
        """The report. The patches of all its findings are then in `patch`."""
        patch = self.folder.with_name(f"{self.folder.name}.patch")
        done = self.check("--preflight", "--format", "json", "--write", "patch", str(patch), *arguments, **variables)
        assert done.returncode in (0, 1), done.stderr
        self.patch, self.progress = patch.read_text(), done.stderr
        return json.loads(done.stdout)

    def apply_patch(self):
        subprocess.run(["git", "apply"], cwd=self.folder, input=self.patch.encode(), check=True)
        return self

    def _run(self, *command, **variables):
        return subprocess.run(
            command, cwd=self.folder, env=self.environment | variables, capture_output=True, text=True
        )


def found_by(report, rule="name_exists"):
    return {each["addresses"][0] for each in report["findings"] if each["rule"] == rule and each["level"] != "advisory"}


def unanswered_in(report):
    """Each reason, by address."""
    entries = (each for each in report["unchecked"] if each["rule"] == "name_exists")
    return {address: each["reason"] for each in entries for address in each["addresses"]}
