"""The list of runs."""

from typing import Any

from flask import Blueprint, Response

from policysvc.service.access.identity import Right
from policysvc.service.runs.history import FILTERS
from policysvc.service.web.auth import needs, reach
from policysvc.service.web.inputs import PAGE_SIZE, next_page, read_limit, read_typed
from policysvc.service.web.names import names_to_show
from policysvc.service.web.pages.response import page
from policysvc.service.web.services import public_fields, report_url, services

blueprint = Blueprint("runs", __name__)


@blueprint.get("/v1/runs")
@needs(Right.READ)
def list_runs() -> dict[str, Any]:
    query, limit = read_typed(FILTERS, "after", "limit"), read_limit(PAGE_SIZE)
    found = services().history.recent(query, query.get("after"), limit + 1, reach())
    runs = [shown_run(run) | {"created_at": run["created_at"].isoformat()} for run in found[:limit]]
    return {"runs": runs, "next": next_page(found, limit)}


@blueprint.get("/runs")
@needs(Right.READ)
def show_runs() -> Response:
    query = read_typed(FILTERS, "after", "name")
    found = services().history.recent(query, query.get("after"), PAGE_SIZE + 1, reach())
    name_query: dict[str, str] = {key: query[key] for key in ("name", "organization", "workspace") if key in query}
    return page(
        "runs.html",
        query=query,
        runs=found[:PAGE_SIZE],
        next_url=next_page(found, PAGE_SIZE),
        name_query=name_query,
        names=names_to_show(name_query, PAGE_SIZE + 1) if "name" in query else None,
        page_size=PAGE_SIZE,
        kept_days=services().settings.report_days,
    )


def shown_run(run: dict[str, Any]) -> dict[str, Any]:
    return public_fields(run, "report_key") | {"report_url": report_url(run["report_key"])}
