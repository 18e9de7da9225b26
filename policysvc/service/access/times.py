"""Times as users type them: the expiry of a token or an approval, and a list's `since` and `until`."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_LAST = datetime(9999, 1, 1, tzinfo=UTC).timestamp()

DAY = 86_400
PERIOD = ("since", "until")


def read_expiry(text: str, now: float) -> float:
    """Parse an expiry: a duration, a time, or a day, which lasts to its end in UTC."""
    moment = _moment(text.strip(), now)
    if moment is None:
        raise BadInput(
            "`expires` is not understood. Give a duration such as 12h or 30d, a day such as 2030-06-30, "
            "or a time with its zone, such as 2030-06-30T18:00Z."
        )
    if moment <= now:
        raise BadInput("`expires` is in the past. Give a later time.")
    return min(moment, _LAST)


def duration(text: str) -> int | None:
    found = re.fullmatch(r"(\d{1,9}) ?([smhdw])", text.strip())
    return int(found[1]) * _SECONDS[found[2]] if found else None


def _moment(text: str, now: float) -> float | None:
    if (seconds := duration(text)) is not None:
        return now + seconds
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), datetime.max.time(), UTC).timestamp()
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.timestamp() if moment.tzinfo else None
    return None


def is_in_period(moment: sa.ColumnElement[Any], filters: Mapping[str, str]) -> list[sa.ColumnElement[bool]]:
    since, until = (read_time(name, filters[name].strip()) if filters.get(name) else None for name in PERIOD)
    if since is not None and until is not None and since >= until:
        raise BadInput("The period ends before it begins. Give an until that is later than since.")
    return [*([] if since is None else [moment >= since]), *([] if until is None else [moment < until])]


def read_time(name: str, text: str) -> float:
    """Parse `since` or `until`: how long ago, a time, or a day, which counts whole."""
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
