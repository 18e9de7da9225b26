"""Runs the recipes of docs/pipelines.md as each CI system would: its shell, its variables, and its order of steps."""

import re
import shutil
import subprocess

import yaml

from tests.support.paths import ROOT


class Runner:
    """Like the systems, it runs nothing more once a step has failed."""

    page = "docs/pipelines.md"
    heading: str
    shell: tuple[str, ...]

    def __init__(self, repository, organization, environment):
        page = (ROOT / self.page).read_text()
        text = re.search(rf"^### {self.heading}\n.*?```yaml\n(.*?)```", page, re.DOTALL | re.MULTILINE)[1]
        self.recipe = yaml.safe_load(text.replace("--organization acme", f"--organization {organization}"))
        self.repository = repository
        self.environment = environment
        self.log = ""
        self.passed = True

    def run(self, script, variables, folder=None):
        if not self.passed:
            return ""
        result = subprocess.run(
            [*self.shell, "-c", script],
            cwd=folder or self.repository,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        self.log += result.stdout + result.stderr
        self.passed = result.returncode == 0
        return result.stdout


class GitHub(Runner):
    heading = "GitHub Actions"
    shell = ("bash", "-e")
    link = "https://github.example.com/acme/infra/actions/runs/41"
    summary = ""

    def propose(self):
        self._workflow("pull_request")

    def merge(self):
        self._workflow("push")

    def _workflow(self, event):
        assert event in self.recipe[True]  # YAML 1.1 reads `on` as a boolean

        def runs(part):
            return "if" not in part or re.fullmatch(r"github\.event_name == '(\w+)'", part["if"])[1] == event

        [job] = filter(runs, self.recipe["jobs"].values())
        summary = self.repository.parent / "summary"
        variables = {
            "GITHUB_EVENT_NAME": event,
            "GITHUB_RUN_ID": "41",
            "GITHUB_ACTOR": "dana",
            "GITHUB_SERVER_URL": "https://github.example.com",
            "GITHUB_REPOSITORY": "acme/infra",
            "GITHUB_WORKSPACE": str(self.repository),
            "GITHUB_STEP_SUMMARY": str(summary),
            "POLICY_URL": "",
            "POLICYSVC_API_TOKEN": "",
        }
        for name, value in job["env"].items():
            variables[name] = self.environment[re.fullmatch(r"\$\{\{ (?:vars|secrets)\.(\w+) \}\}", value)[1]]
        for step in job["steps"]:
            if "run" in step and runs(step):
                summary.write_text("")
                self.run(step["run"], variables)
                self.summary += summary.read_text()


class GitLab(Runner):
    heading = "GitLab"
    shell = ("bash", "-eo", "pipefail")
    link = "https://gitlab.example.com/acme/infra/-/jobs/9"
    junit = None

    def propose(self):
        self._pipeline("feature")

    def merge(self):
        self._pipeline("main")

    def _pipeline(self, branch):
        variables = {
            "CI_COMMIT_BRANCH": branch,
            "CI_DEFAULT_BRANCH": "main",
            "CI_PIPELINE_ID": "41",
            "GITLAB_USER_LOGIN": "dana",
            "CI_JOB_URL": self.link,
        }
        artifacts = []
        stages = ["build", "test", "deploy"]
        for name, job in sorted(self.recipe.items(), key=lambda item: stages.index(item[1]["stage"])):
            conditions = [re.fullmatch(r"\$(\w+) == \$(\w+)", rule["if"]).groups() for rule in job.get("rules", ())]
            if not self.passed or (conditions and all(variables[a] != variables[b] for a, b in conditions)):
                continue
            # Each job has a fresh checkout, and only the artifacts of earlier ones.
            folder = shutil.copytree(self.repository, self.repository.with_name(f"{branch}-{name}"))
            for path in artifacts:
                shutil.copy(path, folder)
            self.run("\n".join(job["script"]), variables, folder)
            kept = job.get("artifacts", {})
            artifacts += [folder / path for path in kept.get("paths", ())]
            if "reports" in kept:
                self.junit = (folder / kept["reports"]["junit"]).read_text()


class Atlantis(Runner):
    heading = "Atlantis"
    shell = ("sh",)
    link = "https://github.example.com/acme/infra/pull/41"
    project = ""

    def propose(self):
        self.stage("plan")

    def merge(self):
        self.stage("plan")
        self.stage("apply")

    def stage(self, name):
        built_in = {
            "init": "terraform init -input=false",
            "plan": 'terraform plan -input=false -out "$PLANFILE"',
            "show": 'terraform show -json "$PLANFILE" > "$SHOWFILE"',
            "apply": 'terraform apply -input=false "$PLANFILE" && rm "$PLANFILE"',
        }
        variables = {
            "BASE_REPO_OWNER": "acme",
            "BASE_REPO_NAME": "infra",
            "REPO_REL_DIR": ".",
            "WORKSPACE": "default",
            "PROJECT_NAME": self.project,
            "PULL_NUM": "41",
            "PULL_AUTHOR": "dana",
            "PULL_URL": self.link,
            "HEAD_COMMIT": "c0ffee" * 6 + "1234",
            "PLANFILE": str(self.repository / "default.tfplan"),
            "SHOWFILE": str(self.repository / "default.json"),
        }
        for step in self.recipe["workflows"]["default"][name]["steps"]:
            match step:
                case {"env": {"name": variable, "command": script}}:
                    variables[variable] = self.run(script, variables).removesuffix("\n")
                case {"run": script}:
                    self.run(script, variables)
                case _:
                    self.run(built_in[step], variables)
