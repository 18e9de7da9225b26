"""policysvc beside conftest and a warm OPA server, on the same five rules. It prints the table of docs/performance.md.

python -m benchmarks.peers [--rounds N]
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import requests

from benchmarks.configurations import distinct_blocks, numbered_names
from benchmarks.measure import (
    POLICYSVC,
    Work,
    command,
    conftest_messages,
    cpu_seconds,
    median_seconds,
    peak_mib,
    prepare,
)
from benchmarks.plans import grown_plan
from policysvc.service.tfe.simulation import pack
from scripts.cloud_stand_ins import clouds
from tests.policy.sets.support import write
from tests.support.pipeline import Pipeline, terraform_environment
from tests.support.programs import program
from tests.support.service import Service
from tests.support.sidecar import RealSidecar

HERE = Path(__file__).parent
POLICY = HERE / "policy"
SMALL, LARGE, LARGEST = 200, 10_000, 50_000
MODULES, INSTANCES = 150, 500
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
    return Service(folder, config=folder / "policysvc.hcl", judges=1)


class Case(NamedTuple):
    label: str
    plan: Path
    source: Path | None = None


def grown(folder: Path, size: int) -> Case:
    """Its IAM roles all have one name, so that the built-in rules have something to find."""
    plan = folder / f"{size}.json"
    plan.write_text(json.dumps(grown_plan(size, same_name=True), separators=(",", ":")))
    return Case(f"{size:,} resources", plan)


def planned(folder: Path, files: dict[str, str], environment: dict[str, str], label: str = "") -> Case:
    pipeline = Pipeline(write(folder, files), environment)
    pipeline.terraform("get")
    plan = (pipeline.plan().folder / "plan.json").rename(folder.with_suffix(".json"))
    (folder / "tfplan").unlink()
    return Case(label, plan, folder)


def conftest(case: Case) -> Work:
    return command(program("conftest"), "test", "--policy", POLICY, "--output", "json", case.plan, statuses=(0, 1))


def check(case: Case, *options: object) -> Work:
    source = ("--source", case.source) if case.source else ()
    return command(POLICYSVC, "check", case.plan, *source, "--format", "json", *options, statuses=(0, 1))


def warm(service: Service, case: Case) -> Work:
    body = case.plan.read_bytes()
    upload = {"files": {"plan": body, "source": pack(case.source)}} if case.source else {"data": body}
    return lambda: service.post("/v1/check", params={"workspace": "benchmark"}, **upload).text


def warm_opa(opa: RealSidecar, case: Case) -> Work:
    """It is asked only for the messages, as its quickest use."""
    body = b'{"input":' + case.plan.read_bytes() + b"}"
    return lambda: requests.post(f"{opa.url}/v1/data/ask/messages", data=body).text


def side_by_side(case: Case, ours: Work, rounds: int, opa: RealSidecar | None = None) -> dict[str, float]:
    """Median seconds. It stops unless all give the same messages for the five rules."""
    work = {"ours": ours, "conftest": conftest(case)} | ({"opa": warm_opa(opa, case)} if opa else {})
    answers = {name: str(run()) for name, run in work.items()}
    findings = json.loads(answers["ours"])["findings"]
    messages = [
        conftest_messages(answers["conftest"]),
        {f["message"] for f in findings if f["rule"].startswith("main.")},
    ]
    messages += [set(json.loads(answers["opa"])["result"])] if opa else []
    if any(each != messages[0] for each in messages):
        raise RuntimeError(f"The messages differ on {case.label}")
    return median_seconds(work, rounds * (1 if case.plan.stat().st_size > 5_000_000 else 5))


def row(what: str, case: Case, seconds: dict[str, float], peer: str, target: str) -> str:
    """A target with ≤ is for our time over the peer's, and any other for the peer's time over ours."""
    ratio = seconds["ours"] / seconds[peer] if "≤" in target else seconds[peer] / seconds["ours"]
    return f"| {what} | {case.label} | {seconds['ours']:.3f} s | {seconds[peer]:.3f} s | {ratio:.1f} | {target} |"


def comparisons(folder: Path, small: Case, large: Case, distinct: Case, rounds: int) -> Iterator[str]:
    write(folder, {"ask.rego": "package ask\n\nmessages := data.main.deny | data.main.warn\n"})
    cases = ((small, "≥ 4", "≥ 1"), (large, "≥ 6", "≥ 2"), (distinct._replace(source=None), "", ""))
    with service_with(folder / "plain", {}) as service, RealSidecar(POLICY, folder / "ask.rego") as opa:
        for case, over_conftest, over_opa in cases:
            seconds = side_by_side(case, warm(service, case), rounds, opa)
            yield row("Warm, times as fast as conftest", case, seconds, "conftest", over_conftest)
            yield row("Warm, times as fast as a warm OPA", case, seconds, "opa", over_opa)
    with service_with(folder / "guarded", GUARDRAILS) as service:
        for case, target in ((large._replace(source=HERE / "src"), "≥ 3"), (distinct, "")):
            seconds = side_by_side(case, warm(service, case), rounds)
            yield row("Warm with guardrails and source, times as fast as conftest", case, seconds, "conftest", target)
    seconds = side_by_side(small, check(small, "--no-builtin", "--policy", POLICY), rounds)
    yield row("`check` with only the five rules, over conftest's time", small, seconds, "conftest", "≤ 1.3")
    seconds = side_by_side(distinct, check(distinct, "--policy", POLICY), rounds)
    yield row("`check --source`, over conftest's time", distinct, seconds, "conftest", "≤ 1.5")


def added_cpu(cases: list[Case], rounds: int) -> str:
    one, some, more = (min(cpu_seconds(check(case)) for _ in range(rounds)) for case in cases)
    what = "`index(keys(local.m), each.key)` in an unknown name, added CPU"
    sizes = f"{4 * INSTANCES:,} instances over {INSTANCES}"
    return f"| {what} | {sizes} | {more - one:.3f} s | {some - one:.3f} s | {(more - one) / (some - one):.1f} | ≤ 5 |"


def memory(folder: Path, large: Case) -> str:
    with service_with(folder / "memory", {}) as service:
        largest = peak_mib(warm(service, grown(folder, LARGEST)), service.process.pid)
    ours, theirs = peak_mib(check(large, "--policy", POLICY)), peak_mib(conftest(large))
    return (
        f"Peak memory on {large.label}: `check` {ours:.0f} MiB, conftest {theirs:.0f} MiB. "
        f"A service with one judge, on {LARGEST:,}: {largest:.0f} MiB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    prepare()
    with tempfile.TemporaryDirectory() as name:
        with clouds(folder := Path(name)) as stand_ins:
            environment = terraform_environment(folder / "home", ["aws"], stand_ins)
            distinct = planned(
                folder / "distinct", distinct_blocks(MODULES), environment, f"{5 * MODULES} distinct blocks"
            )
            numbered = [
                planned(folder / f"numbered{n}", numbered_names(n), environment) for n in (1, INSTANCES, 4 * INSTANCES)
            ]
        small, large = grown(folder, SMALL), grown(folder, LARGE)
        print("| Measure | Plan | Ours | Beside | Ratio | Target |\n|---|---|--:|--:|--:|--:|")
        for line in comparisons(folder, small, large, distinct, rounds):
            print(line, flush=True)
        print(added_cpu(numbered, rounds * 2), memory(folder, large), sep="\n\n")


if __name__ == "__main__":
    main()
