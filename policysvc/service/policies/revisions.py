"""The configurations that were published. The newest is in force, and going back publishes an earlier one again."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from policysvc.model.errors import BadInput
from policysvc.policy.configuration.config import Config
from policysvc.policy.configuration.config_copy import ConfigCopy, read_unpacked
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import Identity, NotFound
from policysvc.service.database.engine import Now, exclusive
from policysvc.service.database.tables import revisions
from policysvc.service.database.values import storable, utc_text
from policysvc.terraform.plan.model import Json

_SHORTEST_PREFIX = 7  # as git abbreviates a commit
_LISTED = [column for column in revisions.c if column is not revisions.c.content]


@dataclass(frozen=True)
class Revision:
    number: int  # counts publications, so one id may have several
    id: str  # the rulebook's hash, which reports give
    commit: str | None
    published_by: str
    published_at: float

    def document(self) -> Json:
        return vars(self) | {"published_at": utc_text(self.published_at)}


class Revisions:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    def in_force(self) -> Revision | None:
        return next(iter(self.newest(1)), None)

    def newest(self, limit: int | None, *conditions: sa.ColumnElement[bool]) -> list[Revision]:
        query = sa.select(*_LISTED).where(*conditions).order_by(revisions.c.number.desc()).limit(limit)
        with self._engine.connect() as connection:
            return [Revision(*row) for row in connection.execute(query)]

    def find(self, wanted: str) -> Revision:
        """Return the latest publication whose id or commit is `wanted`, or starts with it."""
        columns = (revisions.c.id, revisions.c.commit)
        found = self.newest(1, sa.or_(*(column == wanted for column in columns)))
        if not found and len(wanted) >= _SHORTEST_PREFIX:
            found = self.newest(None, sa.or_(*(column.startswith(wanted, autoescape=True) for column in columns)))
        if not found:
            raise NotFound(f"No revision has the id or commit {wanted!r}. `policysvc revisions` lists them.")
        if len({each.id for each in found}) > 1:
            raise BadInput(f"Several revisions start with {wanted!r}. Give the whole id.")
        return found[0]

    def content(self, revision: Revision) -> ConfigCopy:
        query = sa.select(revisions.c.content).where(revisions.c.number == revision.number)
        with self._engine.connect() as connection:
            return ConfigCopy(**json.loads(zlib.decompress(connection.execute(query).scalar_one())))

    def unpack(self, revision: Revision, root: Path) -> Config:
        """Write the revision's files under `root`, and read its configuration from there."""
        copy = self.content(revision)
        copy.unpack(root)
        return read_unpacked(root, copy.config)

    def add(self, publisher: Identity, id: str, commit: str | None, copy: ConfigCopy, details: Json) -> Revision:
        row: dict[str, Any] = {"id": id, "commit": commit, "published_by": storable(publisher.name)}
        row["content"] = zlib.compress(json.dumps(vars(copy)).encode())
        # The lock makes the order of the numbers the order in which they become visible.
        with exclusive(self._engine, "revisions") as connection:
            added = connection.execute(revisions.insert().values(**row, published_at=Now()).returning(*_LISTED)).one()
            record(connection, publisher, Action.POLICY_PUBLISHED, {"revision": id, "commit": commit, **details})
        return Revision(*added)
