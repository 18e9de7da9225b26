"""Break the correct cases that have several providers, plan them with real Terraform, and count what policysvc says.

    python scripts/mutate_cases.py [--sample N] [--keep FOLDER]

A mutant drops a `provider` argument, swaps entries of a `providers` map, or swaps two providers' accounts. If one
passes, the script compares the two plans without our inventory or tables, and prints each reference that began or
ceased to cross a region or an account. `--sample` takes each cloud and kind of mistake in turn, in a seeded order.
"""

import argparse
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from policysvc.model.limits import Limits
from policysvc.policy.opa.client import Opa
from policysvc.policy.sets.loading import builtin_bundles
from scripts.cloud_stand_ins import clouds
from scripts.mutants.crossings import Link, links
from scripts.mutants.mutations import Mutation, mutations
from scripts.plan_cases import CASES, PlanError, replan
from tests.support.cases import NAMES, check_folder, labels, pairs, plan_document
from tests.support.programs import put_on_path


class Outcome(StrEnum):
    NOT_PLANNED = "did not plan"
    BLOCKED = "blocked"
    WARNED = "warned"
    UNCHECKED = "unchecked"
    NO_CHANGE = "passed, no reference changed"
    CROSSING_CHANGED = "passed, a crossing closed or moved"
    NEW_CROSSING = "passed in silence, new crossing"


@dataclass(frozen=True)
class Mutant:
    case: str
    mutation: Mutation

    @property
    def name(self) -> str:
        parts = (self.case, self.mutation.kind, *self.mutation.file.parts, *map(str, self.mutation.lines))
        return "-".join(parts).replace(" ", "_")

    @property
    def cloud(self) -> str:
        return str(min(json.loads((CASES / self.case / "recipe.json").read_text())["providers"]))


def all_mutants() -> list[Mutant]:
    correct = [case for case in NAMES if (CASES / case / "recipe.json").exists() and not labels(case)["findings"]]
    several = [case for case in correct if len(plan_document(case)["configuration"].get("provider_config", ())) > 1]
    return [Mutant(case, mutation) for case in several for mutation in mutations(CASES / case / "src")]


def in_sample_order(mutants: list[Mutant]) -> list[Mutant]:
    """Each cloud and kind takes its turn, so that the many dropped AWS providers do not crowd out the rest."""
    turns: Counter[tuple[str, str]] = Counter()

    def turn(mutant: Mutant) -> int:
        turns[mutant.cloud, mutant.mutation.kind] += 1
        return turns[mutant.cloud, mutant.mutation.kind]

    return sorted(sorted(mutants, key=lambda mutant: random.Random(mutant.name).random()), key=turn)


def plan(mutant: Mutant, folder: Path, stand_ins: dict[str, str]) -> None:
    """Leaves plan.json or error.txt in the folder."""
    shutil.copytree(CASES / mutant.case, folder, ignore=shutil.ignore_patterns("plan.json"), dirs_exist_ok=True)
    (folder / "src" / mutant.mutation.file).write_text(mutant.mutation.text)
    try:
        replan(folder, stand_ins)
    except PlanError as error:
        (folder / "error.txt").write_text(str(error))


def judge(opa: Opa, case: str, folder: Path) -> tuple[Outcome, list[Link]]:
    """What policysvc says that it did not say of the correct case and, if nothing, the references to read."""
    if not (folder / "plan.json").exists():
        return Outcome.NOT_PLANNED, []
    before, after = check_folder(opa, CASES / case).report, check_folder(opa, folder).report
    if pairs(f for f in after.findings if f.blocks) - pairs(f for f in before.findings if f.blocks):
        return Outcome.BLOCKED, []
    if pairs(after.findings) - pairs(before.findings):
        return Outcome.WARNED, []
    if set(after.unchecked) - set(before.unchecked):
        return Outcome.UNCHECKED, []
    old, new = links(plan_document(case)), links(json.loads((folder / "plan.json").read_bytes()))
    changed = [link for link in old if new.get(link, old[link]) != old[link]]
    if parted := [link for link in changed if new[link].are_apart and not old[link].are_apart]:
        return Outcome.NEW_CROSSING, parted
    crossed = [link for link in changed if old[link].are_apart]
    return (Outcome.CROSSING_CHANGED if crossed else Outcome.NO_CHANGE), crossed


def print_counts(outcomes: dict[Mutant, Outcome]) -> None:
    for outcome in Outcome:
        by_cloud = Counter(mutant.cloud for mutant in outcomes if outcomes[mutant] is outcome)
        print(f"{by_cloud.total():4} {outcome:36}", ", ".join(f"{cloud} {n}" for cloud, n in sorted(by_cloud.items())))
    print(", ".join(f"{kind} {n}" for kind, n in Counter(mutant.mutation.kind for mutant in outcomes).items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sample", type=int, metavar="N", help="take N mutants, the same ones each time")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the mutants here, and reuse their plans")
    arguments = parser.parse_args()

    mutants = in_sample_order(all_mutants())
    outcomes = {}
    put_on_path("opa")
    opa = Opa.from_environment(Limits(), preload=builtin_bundles)
    with closing(opa), tempfile.TemporaryDirectory() as home, clouds(Path(home)) as stand_ins:
        for mutant in mutants[: arguments.sample]:
            folder = (arguments.keep or Path(home)).resolve() / mutant.name
            if not (folder / "plan.json").exists() and not (folder / "error.txt").exists():
                plan(mutant, folder, stand_ins)
            outcomes[mutant], to_read = judge(opa, mutant.case, folder)
            print(f"{mutant.name}: {outcomes[mutant]}", flush=True)
            for link in to_read:
                print(f"    {link.referrer} {link.argument} -> {link.target} ({link.part})")
    print(f"\n{len(outcomes)} of {len(mutants)} mutants, from {len({mutant.case for mutant in outcomes})} cases")
    print_counts(outcomes)


if __name__ == "__main__":
    main()
