"""Runs and reports for the pages to show."""

import json
from datetime import UTC, datetime

from policysvc.model.report import Finding, Level, Report, Rule
from policysvc.render.overview import overview
from tests.support.cases import check_document, plan_document, source_of

RUN = {
    "id": "q7Zr",
    "report_key": "q7Zr",
    "organization": "example",
    "workspace": "shop-production",
    "run_id": "run-8mKq2VdXw4TzLp6c",
    "run_url": "https://tfe.example.com/app/example/shop-production/runs/run-8mKq2VdXw4TzLp6c",
    "stage": "post_plan",
    "status": "failed",
    "error": None,
    "created_at": datetime(2026, 3, 2, 9, 41, tzinfo=UTC),
    "rules": ["name_collision"],
    "report_url": "reports/q7Zr",
}


def judged(opa, document, source=None, config=None):
    """A report, and its overview as it comes back from the database."""
    checked = check_document(opa, document, source, config=config)
    return checked.report, json.loads(json.dumps(overview(checked.report, checked.subject.inventory)))


def judged_case(opa, case, config=None):
    return judged(opa, plan_document(case), source_of(case), config)


def finding(**fields):
    return Finding(**{"rule": "r", "level": Level.SOFT_MANDATORY, "addresses": ("a.b",), "message": "m"} | fields)


def report_of(*findings, **fields):
    rules = (Rule("r", "A rule", Level.SOFT_MANDATORY, "platform"),)
    rest = {"unchecked": (), "warnings": (), "rules": rules, "resource_count": 1, "revision": "abc"}
    return Report(findings=findings, **rest | fields)


def queues_everywhere(regions, names):
    """A plan in which each of so many aliases has its own region, and the same queues in it."""
    providers, blocks, changes = {}, [], []
    for number in range(regions):
        key, label = f"aws.site{number}", f"site{number}"
        expressions = {"region": {"constant_value": f"xx-test-{number + 1}"}}
        source = "registry.terraform.io/hashicorp/aws"
        providers[key] = {"name": "aws", "full_name": source, "alias": label, "expressions": expressions}
        block = {"address": f"aws_sqs_queue.{label}", "mode": "managed", "type": "aws_sqs_queue", "name": label}
        blocks.append(block | {"provider_config_key": key, "expressions": {}})
        for index in range(names):
            change = {"actions": ["create"], "before": None, "after": {"name": f"jobs{index}"}, "after_unknown": {}}
            instance = {"address": f"{block['address']}[{index}]", "index": index, "provider_name": source}
            changes.append(block | instance | {"change": change})
    configuration = {"provider_config": providers, "root_module": {"resources": blocks}}
    return {
        "format_version": "1.2",
        "terraform_version": "1.15.5",
        "planned_values": {"root_module": {}},
        "resource_changes": changes,
        "configuration": configuration,
    }


def in_accounts(regions, accounts):
    """A plan with an alias and a queue for each region of each account."""
    document = queues_everywhere(regions * accounts, names=1)
    for number, provider in enumerate(document["configuration"]["provider_config"].values()):
        provider["expressions"] = {
            "region": {"constant_value": f"xx-test-{number % regions + 1}"},
            "allowed_account_ids": {"constant_value": [str(number // regions + 1) * 12]},
        }
    return document
