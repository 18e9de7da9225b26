"""A second `check` with a library of conftest policies, beside conftest with the same.

python -m benchmarks.library FOLDER PLAN [--rounds N]
"""

import argparse
import json
from pathlib import Path

from benchmarks.measure import POLICYSVC, command, conftest_messages, median_seconds, prepare
from tests.support.programs import program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("plan", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    given = parser.parse_args()
    prepare()
    check = (POLICYSVC, "check", given.plan, "--policy", given.folder, "--format", "json")
    conftest = (program("conftest"), "test", "--all-namespaces", "--policy", given.folder, "--output", "json")
    work = {
        "`check --no-builtin --policy`": command(*check, "--no-builtin", statuses=(0, 1)),
        "`check --policy`": command(*check, statuses=(0, 1)),
        "conftest": command(*conftest, given.plan, statuses=(0, 1)),
    }
    same_rules, _, theirs = (run() for run in work.values())  # the first check compiles the library
    messages = conftest_messages(theirs)
    if messages != {finding["message"] for finding in json.loads(same_rules)["findings"]}:
        raise RuntimeError("policysvc and conftest gave different messages")
    seconds = median_seconds(work, given.rounds)
    print(f"Both give the same {len(messages)} messages.\n")
    print("| Command | Seconds | ÷ conftest (target 1.5) |\n|---|--:|--:|")
    for name, value in seconds.items():
        print(f"| {name} | {value:.2f} | {value / seconds['conftest']:.2f} |")


if __name__ == "__main__":
    main()
