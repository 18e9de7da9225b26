"""Whether time and memory grow in step with the work, and how much memory a wasteful input takes.

python -m benchmarks.growth [--only WORD]
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import command, cpu_seconds, peak_mib, prepare
from benchmarks.plans import grown_plan
from policysvc.model.limits import MIB
from tests.service.ledger.plans import plan, queue
from tests.service.pages.samples import queues_everywhere
from tests.support.service import POLICYSVC

RULE = """package rules.each
import data.lib.finding
findings contains finding.fail(r, sprintf("%s has %s", [r.address, r.values.policy])) if some r in input.resources
"""
ONE_OF_MANY = """package rules.rule{0}
import data.lib.finding
findings contains finding.fail(r, "is banned") if {{
    some r in input.resources
    r.name == "q{0}"
}}
"""
WAIVER = """waiver {{
  rule    = "each"
  address = "aws_sqs_queue.q{}"
  reason  = "known"
  owner   = "platform"
  expires = "2999-01-01"
}}
"""
WASTEFUL_MIB = 16

Files = dict[str, str]


def secrets(count: int) -> Files:
    queues = (queue(f"q{n}", label=f"q{n}", policy=f"secret-{n}-value", sensitive=["policy"]) for n in range(count))
    config = 'policy_set "own" {\n  path = "own"\n}\n'
    return {"plan.json": json.dumps(plan(*queues)), "own/each.rego": RULE, "policysvc.hcl": config}


def waivers(count: int) -> Files:
    files = secrets(count)
    return files | {"policysvc.hcl": files["policysvc.hcl"] + "".join(map(WAIVER.format, range(count)))}


def one_queue(**source: str) -> Files:
    main = 'provider "aws" {\n  region = local.region\n}\nresource "aws_sqs_queue" "main" {}\n'
    document = plan(queue("jobs"))
    document["configuration"]["provider_config"]["aws"]["expressions"]["region"] = {"references": ["local.region"]}
    files = {f"src/{name}.tf": text for name, text in ({"main": main} | source).items()}
    return files | {"plan.json": json.dumps(document)}


def unparsable(count: int) -> Files:
    return one_queue(**{f"broken{n}": 'locals {\n  a = "\n' for n in range(count)})


def aliases(count: int) -> Files:
    document = queues_everywhere(count, 1)
    blocks = (
        f'provider "aws" {{\n  alias = "site{n}"\n  region = "xx-test-{n + 1}"\n}}\n'
        f'resource "aws_sqs_queue" "site{n}" {{\n  provider = aws.site{n}\n  count = 1\n  name = "jobs0"\n}}\n'
        for n in range(count)
    )
    return {"plan.json": json.dumps(document), "src/main.tf": "".join(blocks)}


def blank_lines(size: int) -> Files:
    return one_queue(locals="\n" * size + 'locals {\n  region = "us-east-1"\n}\n')


def resources(count: int) -> Files:
    return {"plan.json": json.dumps(grown_plan(count))}


def one_name(count: int) -> Files:
    return {"plan.json": json.dumps(plan(*(queue("jobs", label=f"q{n}") for n in range(count))))}


def source_files(count: int) -> Files:
    files = {f"step{n}": f'locals {{\n  step{n} = "${{var.stage}}-{n}"\n}}\n' for n in range(count)}
    return one_queue(locals='locals {\n  region = "us-east-1"\n}\n', **files)


def rules(count: int) -> Files:
    files = {f"own/rule{n}.rego": ONE_OF_MANY.format(n) for n in range(count)}
    return secrets(200) | {"own/each.rego": ONE_OF_MANY.format("x")} | files


GROWING: dict[str, tuple[Callable[[int], Files], int]] = {
    "Custom findings, each resource with a sensitive value": (secrets, 1500),
    "Findings, each with a waiver": (waivers, 250),
    "Unparsable `.tf` files": (unparsable, 2000),
    "Aliases, with source": (aliases, 250),
    "Resources": (resources, 2000),
    "Resources that all have one name": (one_name, 1000),
    "Source files": (source_files, 900),
    "Custom rules, on 200 resources": (rules, 40),
}
WASTEFUL = {"A `.tf` file of blank lines": blank_lines}


class Used(NamedTuple):
    cpu: float  # seconds, OPA's included
    mib: float
    is_refused: bool


def check(files: Files, rounds: int) -> Used:
    """The least CPU of several checks that find their policies compiled, since other load only adds to it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text)
        options = {"--source": folder / "src", "--config": folder / "policysvc.hcl"}
        given = [word for pair in options.items() if pair[1].exists() for word in pair]
        run = command(*POLICYSVC, "check", folder / "plan.json", *given, statuses=(0, 1, 2))
        is_refused = not run()
        return Used(min(cpu_seconds(run) for _ in range(rounds)), peak_mib(run), is_refused)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    prepare()
    print(
        "| Work | n | CPU at n, 4n and 10n | Added CPU, 4n ÷ n | Time, 10n ÷ n | Memory, 10n ÷ n |\n|---|" + "--:|" * 5
    )
    for label, (make, size) in GROWING.items():
        if given.only in label:
            runs = one, n, four, ten = [check(make(count), given.rounds) for count in (1, size, 4 * size, 10 * size)]
            if any(each.is_refused for each in runs):
                raise SystemExit(f"{label}: the plan was not judged.")
            ratios = ((four.cpu - one.cpu) / (n.cpu - one.cpu), ten.cpu / n.cpu, ten.mib / n.mib)
            cells = [label, f"{size:,}", f"{n.cpu:.2f}, {four.cpu:.2f}, {ten.cpu:.2f} s", *(f"{r:.1f}" for r in ratios)]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\n| Input of {WASTEFUL_MIB} MiB | Added memory | ÷ the input | Result |\n|---|--:|--:|---|")
    for label, make in WASTEFUL.items():
        if given.only in label:
            small, large = check(make(3), 1), check(make(WASTEFUL_MIB * MIB), 1)
            more, result = large.mib - small.mib, "refused" if large.is_refused else "judged"
            print(f"| {label} | {more:.0f} MiB | {more / WASTEFUL_MIB:.1f} | {result} |")


if __name__ == "__main__":
    main()
