"""Beside conftest, where the rules have work to do: the same five rules and a plan with faults, and ours on top.

python -m benchmarks.busy [--rounds N]
"""

import argparse
import json
import tempfile
from pathlib import Path

import psutil

from benchmarks.compare import HERE, LARGE, POLICY, written_plan
from benchmarks.measure import MIB, command, conftest_messages, median_seconds, prepare
from policysvc.service.tfe.simulation import pack
from tests.support.programs import program
from tests.support.service import Service

SMALL = 200
FIVE_RULES = f'policy_set "five" {{\n  path = {json.dumps(str(POLICY))}\n}}\n'
ACCOUNT = 'account_mapping {\n  workspaces = ["*"]\n  aws = "123456789012"\n}\n'
GUARDRAILS = {
    "allowed_regions": {"regions": ["us-*", "eu-*"]},
    "allowed_accounts": {"accounts": ["123456789012"]},
    "required_tags": {"tags": ["Team"]},  # as the five rules ask
    "naming_convention": {"patterns": {"aws_sqs_queue": "[a-z0-9-]+"}},
    "prevent_destroy": {"types": ["aws_db_instance"]},
    "prohibited_types": {"resources": ["aws_iam_user"]},
    "allowed_providers": {"sources": ["hashicorp/*"]},
    "allowed_modules": {"sources": ["acme/*"]},
    "pinned_versions": {},
    "terraform_version": {"constraint": ">= 1.5"},
}


def service_with(folder: Path, guardrails: dict[str, dict[str, object]]) -> Service:
    blocks = (
        f'rule "{name}" {{\n  enforcement_level = "soft-mandatory"\n  parameters = {json.dumps(parameters)}\n}}\n'
        for name, parameters in guardrails.items()
    )
    folder.mkdir()
    (folder / "policysvc.hcl").write_text(FIVE_RULES + ACCOUNT + "".join(blocks))
    return Service(folder, config=folder / "policysvc.hcl", judges=2)


def beside_conftest(service: Service, plan: Path, source: bytes | None, rounds: int) -> tuple[float, float, int]:
    """Our seconds, conftest's, and how many findings we gave."""
    conftest = command(program("conftest"), "test", "--policy", POLICY, "--output", "json", plan, statuses=(0, 1))
    body = plan.read_bytes()
    upload: dict[str, object] = {"files": {"plan": body, "source": source}} if source else {"data": body}
    upload["params"] = {"workspace": "benchmark"}  # so that the account mapping applies

    def ours() -> None:
        service.post("/v1/check", **upload).raise_for_status()

    findings = service.post("/v1/check", **upload).json()["findings"]
    theirs = conftest_messages(conftest())
    if theirs != {finding["message"] for finding in findings if finding["rule"].startswith("main.")}:
        raise RuntimeError("policysvc and conftest gave different messages")
    ours()  # for the second judge
    seconds = median_seconds({"ours": ours, "conftest": conftest}, rounds)
    return seconds["ours"], seconds["conftest"], len(findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    prepare()
    print("| The service runs | Resources | Findings | Ours | conftest | Times as fast | Target |\n|---|" + "--:|" * 6)

    def row(label: str, size: int, target: int | str, found: tuple[float, float, int]) -> None:
        ours, conftest, findings = found
        times = f"{ours:.2f} s | {conftest:.2f} s | {conftest / ours:.1f}"
        print(f"| {label} | {size:,} | {findings:,} | {times} | {target} |")

    with tempfile.TemporaryDirectory() as name:
        folder, label = Path(name), "The five rules and the built-in ones"
        small, large = (written_plan(folder, size, same_name=True) for size in (SMALL, LARGE))
        with service_with(folder / "plain", {}) as service:
            row(label, SMALL, 4, beside_conftest(service, small, None, rounds * 5))
            top = psutil.Process(service.process.pid)
            idle = sum(each.memory_full_info().pss for each in (top, *top.children(recursive=True))) / MIB
            row(label, LARGE, 6, beside_conftest(service, large, None, rounds))
        source = pack(HERE / "src")
        with service_with(folder / "guarded", GUARDRAILS) as service:
            row("Those and all guardrails, with source", LARGE, 4, beside_conftest(service, large, source, rounds))
        with service_with(folder / "failing", GUARDRAILS | {"required_tags": {"tags": ["owner"]}}) as service:
            found = beside_conftest(service, large, source, rounds)
            row("The same, with a required tag that every resource lacks", LARGE, "None", found)
    print(f"\nAn idle service with two judges, after small plans: {idle:.0f} MiB (target 300)")


if __name__ == "__main__":
    main()
