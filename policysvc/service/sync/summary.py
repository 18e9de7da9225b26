"""What a sync found."""

from collections.abc import Sequence

import sqlalchemy as sa

from policysvc.inventory.views.estate import State
from policysvc.service.database.ledger_tables import names, workspaces
from policysvc.service.ledger.organizations import rename_notes
from policysvc.service.ledger.shared import managed_twice
from policysvc.terraform.plan.model import Json

MAX_LISTED = 1000


def summary(engine: sa.Engine, organization: str, freed: Sequence[str], gone: Sequence[str]) -> Json:
    current = (workspaces.c.organization == organization) & workspaces.c.removed_at.is_(None)
    held = names.c.workspace.in_(sa.select(workspaces.c.id).where(current)) & (names.c.state == State.HELD.value)
    with engine.connect() as connection:
        listed = sa.select(workspaces.c.name, workspaces.c.sync_problem).where(current).order_by(workspaces.c.name)
        rows = connection.execute(listed).all()
        unreadable = [{"workspace": name, "reason": problem} for name, problem in rows if problem]
        shared = managed_twice(connection, current)
        return {
            "known": len(rows) - len(unreadable),
            "names": connection.scalar(sa.select(sa.func.count()).select_from(names).where(held)),
            "freed": sorted(freed),
            "gone": list(gone),
            "unreadable": unreadable,
            "shared_count": len(shared),
            "shared": list(map(_shared_name, shared[:MAX_LISTED])),
            "notes": rename_notes(connection, organization),
        }


def _shared_name(found: Json) -> Json:
    holders = [{key: holder[key] for key in ("workspace", "address")} for holder in found["holders"]]
    return {"name": found["name"], "type": found["type"], "holders": holders}
