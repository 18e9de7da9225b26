"""The kept runs in the database."""

from typing import Any

import sqlalchemy as sa

from policysvc.model.limits import MIB
from policysvc.service.access.reach import Reach
from policysvc.service.database.engine import Now
from policysvc.service.database.tables import kept_runs, runs

_PURGE_BATCH = 200
# A run whose workspace is not known stands alone.
_WORKSPACE = (runs.c.ledger_id, sa.case((runs.c.ledger_id.is_(None), runs.c.id)))


def keep(connection: sa.Connection, id: str, content: bytes) -> None:
    """Store a run, in place of what was kept at its earlier checks."""
    run = connection.execute(sa.select(runs).where(runs.c.id == id)).one()
    same = sa.select(runs.c.id).filter_by(run_id=run.run_id, organization=run.organization, ledger_id=run.ledger_id)
    connection.execute(kept_runs.delete().where(kept_runs.c.id.in_(same)))
    connection.execute(kept_runs.insert().values(id=id, created_at=Now(), size=len(content), content=content))


class KeptRuns:
    def __init__(self, engine: sa.Engine, days: int) -> None:
        self._engine = engine
        self._is_in_time = kept_runs.c.created_at > Now() - days * 86_400

    def purge(self, max_mib: int) -> int:
        """Deletes a batch of those that are too old, or that newer ones leave no room for."""
        total = sa.func.sum(kept_runs.c.size).over(order_by=(kept_runs.c.created_at.desc(), kept_runs.c.id))
        ranked = sa.select(kept_runs.c.id, total.label("total"), self._is_in_time.label("is_in_time")).subquery()
        unwanted = sa.select(ranked.c.id).where(
            (ranked.c.total > sa.literal(max_mib * MIB, sa.BigInteger)) | ~ranked.c.is_in_time
        )
        with self._engine.connect() as connection:
            ids = connection.scalars(unwanted.limit(_PURGE_BATCH)).all()
        if ids:
            with self._engine.begin() as connection:
                connection.execute(kept_runs.delete().where(kept_runs.c.id.in_(ids)))
        return len(ids)

    def runs_since(self, seconds: float, reach: Reach, *, only_latest: bool) -> list[Any]:
        """Return each run that has a verdict on a plan, once, oldest first.

        `is_kept` says whether it can be replayed.
        """
        is_kept = sa.exists().where(kept_runs.c.id == runs.c.id, self._is_in_time)
        newest_first = (runs.c.created_at.desc(), runs.c.id)
        rank = sa.func.row_number().over(
            partition_by=_WORKSPACE if only_latest else (*_WORKSPACE, runs.c.run_id), order_by=newest_first
        )
        ranked = (
            sa.select(runs, is_kept.label("is_kept"), rank.label("rank"))
            .where(
                runs.c.created_at >= seconds,
                runs.c.status.in_(("passed", "failed")),
                runs.c.stage.in_(("post_plan", "pre_apply")),
                runs.c.speculative.is_not(True) if only_latest else sa.true(),
                reach.over(runs.c.organization, runs.c.ledger_id),
            )
            .subquery()
        )
        with self._engine.connect() as connection:
            return list(connection.execute(sa.select(ranked).where(ranked.c.rank == 1).order_by(ranked.c.created_at)))

    def content(self, id: str) -> bytes | None:
        with self._engine.connect() as connection:
            content: bytes | None = connection.scalar(sa.select(kept_runs.c.content).where(kept_runs.c.id == id))
        return content
