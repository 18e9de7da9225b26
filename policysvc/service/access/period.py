"""The filters `since` and `until` of a list."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.service.access.expiry import duration

DAY = 86_400
PERIOD = ("since", "until")


def is_in_period(moment: sa.ColumnElement[Any], filters: Mapping[str, str]) -> list[sa.ColumnElement[bool]]:
    since, until = (read_time(name, filters[name].strip()) if filters.get(name) else None for name in PERIOD)
    if since is not None and until is not None and since >= until:
        raise BadInput("The period ends before it begins. Give an until that is later than since.")
    return [*([] if since is None else [moment >= since]), *([] if until is None else [moment < until])]


def read_time(name: str, text: str) -> float:
    """A day counts whole."""
    if (seconds := duration(text)) is not None:
        return time.time() - seconds
    with suppress(ValueError):
        midnight = datetime.combine(date.fromisoformat(text), datetime.min.time(), UTC).timestamp()
        return midnight + DAY if name == "until" else midnight
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        raise BadInput(
            f"{name} is {text[:40]!r}. Give a day such as 2026-03-02, a time such as 2026-03-02T09:41Z, "
            "or how long ago, such as 7d."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
