"""Text and times on their way into and out of the database."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa


def storable(text: str) -> str:
    """Escape text that is not printable. PostgreSQL refuses NUL, and both databases a lone surrogate."""
    return text if text.isprintable() else ascii(text)[1:-1]


def utc_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def row_document(row: sa.Row[Any], *columns: str) -> dict[str, Any]:
    """Return some of a row's columns as the API shows them. One whose name ends in `_at` is a time."""
    values = {name: getattr(row, name) for name in columns}
    times = {name: utc_text(value) if value else None for name, value in values.items() if name.endswith("_at")}
    return values | times


def is_one_of(id: sa.ColumnElement[Any], ids: Sequence[int]) -> sa.ColumnElement[bool]:
    """Match any of the ids, of which there may be more than a statement can have parameters."""
    return id.in_(sa.bindparam(None, ids, sa.Integer, expanding=True, literal_execute=True))


def is_like(text: sa.ColumnElement[Any], pattern: str) -> sa.ColumnElement[bool]:
    """Match a pattern in any letter case. Only `*` is special."""
    escaped = re.sub(r"[/%_]", r"/\g<0>", storable(pattern))
    return sa.func.lower(text).like(sa.func.lower(escaped.replace("*", "%")), escape="/")
