"""What the service says about itself: probes, metrics and the description of its API."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from policysvc.model.errors import CannotJudge
from policysvc.service.access.identity import Forbidden, Right
from policysvc.service.database.engine import UNAVAILABLE
from policysvc.service.openapi import api_document
from policysvc.service.web.auth import caller, needs, public
from policysvc.service.web.services import Refusal, services

blueprint = Blueprint("health", __name__)


@blueprint.get("/healthz")
@public
def alive() -> dict[str, str]:
    return {"status": "ok"}


@blueprint.get("/readyz")
@public
def ready() -> dict[str, str]:
    with services().engine.connect() as connection:
        connection.execute(sa.select(1))
    services().write_probe.require_writable()
    try:
        services().judge_client.require_ready()
    except CannotJudge as error:
        raise Refusal(503, error.code, str(error)) from None
    return {"status": "ok"}


@blueprint.get("/metrics")
@needs(Right.READ)
def scrape() -> Response:
    if not caller().may_everywhere(Right.READ):
        raise Forbidden("Metrics are about all workspaces. Use a viewer's token that has no scope.")
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Database())
    return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _Database:
    """What is asked of the database at each scrape."""

    def collect(self) -> Iterator[Metric]:
        up = 0
        with suppress(*UNAVAILABLE):
            length, age = services().queue.backlog()
            yield GaugeMetricFamily("policysvc_queue_length", "Runs without a final callback, on all replicas", length)
            yield GaugeMetricFamily("policysvc_queue_age_seconds", "Age of the oldest such run", age)
            services().write_probe.require_writable()
            up = 1
        yield GaugeMetricFamily("policysvc_database_up", "1 if the database answers and takes writes", up)


@blueprint.get("/openapi.json")
@public
def describe_api() -> dict[str, Any]:
    return api_document()
