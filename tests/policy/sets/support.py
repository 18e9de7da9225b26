"""Builds policy folders and plans, and asks the real conftest and `opa eval` for their messages."""

import json
import subprocess
from textwrap import dedent

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.run import Run
from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import SetSource
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.model import Plan
from tests.support.programs import program


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (folder / name).write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())
    return folder


def load(folder, files, **options):
    return load_policy_set(SetSource("platform", write(folder, files), **options))


def change(address, after, actions=("create",), **more):
    kind, name = address.split(".")[-2:]
    body = {"actions": list(actions), "before": None, "after": after, "after_unknown": {}, **more}
    return {"address": address, "mode": "managed", "type": kind, "name": name, "change": body}


def plan_of(*changes):
    return {"format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": list(changes)}


def subject_of(document, run=None, **more):
    return Subject(Plan(document), more.pop("source", None), run or Run(), load_facts(), **more)


def messages(judgement):
    return sorted((finding.rule, finding.message) for finding in judgement.findings)


def from_conftest(folder, document, *options):
    command = [program("conftest"), "test", "--all-namespaces", "--output=json", "--parser=json", "-p", folder]
    done = subprocess.run([*command, *options, "-"], input=json.dumps(document), capture_output=True, text=True)
    assert done.stdout, done.stderr
    return sorted(
        (entry["metadata"]["query"].removeprefix("data."), entry["msg"])
        for result in json.loads(done.stdout)
        for entry in (*result.get("failures", ()), *result.get("warnings", ()))
    )


def from_opa_eval(folder, document, query, *options):
    command = [program("opa"), "eval", "--stdin-input", "--format=json", "-d", folder, *options, query]
    done = subprocess.run(command, input=json.dumps(document), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["result"][0]["expressions"][0]["value"]
