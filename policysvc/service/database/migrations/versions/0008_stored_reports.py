"""Gives old reports and overviews every field of today's, says which rules blocked each run, and renames a column."""

import hashlib
import json
from collections import Counter
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_BATCH = 20  # a report can be megabytes
_REPORT: dict[str, Any] = {"not_covered": [], "preflight": None, "commit": None, "report_url": None, "how_to_ask": None}
_FINDING = {"cause": "", "patch": None, "fix_location": None, "unknown": False, "approval": None}
_RULE = {"docs": None, "on_unknown": "warn"}

_reports = sa.table("reports", sa.column("id"), sa.column("report"), sa.column("overview"))
_rules = sa.table("run_rules", sa.column("id"), sa.column("rule"), sa.column("blocks", sa.Boolean))


def upgrade() -> None:
    connection, last = op.get_bind(), ""
    batch = sa.select(_reports).order_by(_reports.c.id).limit(_BATCH)
    while rows := connection.execute(batch.where(_reports.c.id > last)).all():
        for last, report, overview in rows:
            document = _report(json.loads(report))
            texts = {"report": json.dumps(document), "overview": json.dumps(_overview(json.loads(overview)))}
            connection.execute(_reports.update().where(_reports.c.id == last).values(texts))
            if blocking := {each["rule"] for each in document["findings"] if _blocks(each)}:
                is_blocking = (_rules.c.id == last, _rules.c.blocks.is_(None), _rules.c.rule.in_(blocking))
                connection.execute(_rules.update().where(*is_blocking).values(blocks=True))
    connection.execute(_rules.update().where(_rules.c.blocks.is_(None)).values(blocks=False))
    with op.batch_alter_table("run_rules") as table:
        table.alter_column("blocks", existing_type=sa.Boolean, nullable=False)
    op.execute("ALTER TABLE jobs RENAME COLUMN sealed_request TO encrypted_request")


def _report(old: dict[str, Any]) -> dict[str, Any]:
    findings = zip(_ids(old["findings"]), old["findings"], strict=True)
    gaps = [{"addresses": [each["address"]], "rule": None, "rules": []} | each for each in old["unchecked"]]
    return {
        **_REPORT,
        **old,
        "findings": [{"id": id} | _FINDING | each for id, each in findings],
        "unchecked": gaps,
        "rules": [_RULE | each for each in old["rules"]],
    }


def _ids(findings: list[dict[str, Any]]) -> list[str]:
    """Those that were shown for findings which were stored without one, since links and approvals may name them."""
    faults = [(each["rule"], "", *sorted(each["addresses"])) for each in findings]
    counts = Counter(faults)
    parts = (
        fault if counts[fault] == 1 and set(fault[1:]) - {"", "plan"} else (fault, each["message"], each["evidence"])
        for fault, each in zip(faults, findings, strict=True)
    )
    return [hashlib.sha256(json.dumps(each).encode()).hexdigest()[:16] for each in parts]


def _blocks(finding: dict[str, Any]) -> bool:
    return finding["level"] != "advisory" and not finding["waivers"] and not finding["approval"]


def _overview(old: dict[str, Any]) -> dict[str, Any]:
    new = old | {
        part: [{"actions": {}} | each for each in old[part]] for part in ("providers", "regions", "links", "crossings")
    }
    providers, regions = new["providers"], [{"account": ""} | each for each in new["regions"]]
    routes = [
        {
            "provider": providers[link["provider"]]["label"],
            "account": regions[link["region"]]["account"],
            "region": regions[link["region"]]["label"],
            "count": link["count"],
            "deleted": link["actions"].get("delete", 0),
        }
        for link in new["links"]
    ]
    return {"routes": routes, "omitted_routes": 0} | new | {"regions": regions}
