"""Plans of any size, grown from Terraform's own plan of `src/` for one service (20 resources in two regions).

python -m benchmarks.plans RESOURCES [--same-name] > plan.json
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

BASE_KEY = "svc00000"


def grown_plan(resources: int, *, same_name: bool = False) -> dict[str, Any]:
    """As a longer `var.services` would plan. It is clean, unless `same_name` gives every IAM role one name."""
    plan: dict[str, Any] = json.loads(Path(__file__).with_name("base_plan.json").read_bytes())
    keys = [f"svc{number:05}" for number in range(max(1, resources // len(plan["resource_changes"])))]
    root = plan["planned_values"]["root_module"]
    for holder, section in ((root, "child_modules"), (plan, "resource_changes"), (plan, "relevant_attributes")):
        text = json.dumps(holder[section])
        holder[section] = [item for key in keys for item in json.loads(text.replace(BASE_KEY, key))]
    plan["variables"]["services"]["value"] = keys
    if same_name:
        planned = [(each, each["values"]) for module in root["child_modules"] for each in module["resources"]]
        for resource, values in planned + [(each, each["change"]["after"]) for each in plan["resource_changes"]]:
            if resource["type"] == "aws_iam_role":
                values["name"] = "shared-role"
    return plan


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("resources", type=int)
    parser.add_argument("--same-name", action="store_true")
    arguments = parser.parse_args()
    json.dump(grown_plan(arguments.resources, same_name=arguments.same_name), sys.stdout, separators=(",", ":"))
