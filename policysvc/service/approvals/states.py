"""An approval's life, as conditions on its row."""

import sqlalchemy as sa

from policysvc.service.database.engine import Now
from policysvc.service.database.tables import approvals

STATES = ("open", "spent", "expired", "withdrawn")
STATE = sa.case(
    (approvals.c.withdrawn_at.is_not(None), "withdrawn"),
    (approvals.c.spent_by.is_not(None), "spent"),
    (approvals.c.expires_at <= Now(), "expired"),
    else_="open",
).label("state")

# Shorter than the ledger remembers a run, after which a pipeline could have the same id again.
_KEPT_SECONDS = 30 * 86_400
CAN_PASS_A_RUN = (STATE == "open") | ((STATE == "spent") & (approvals.c.spent_at > Now() - _KEPT_SECONDS))


def is_kept_by(run_id: str) -> sa.ColumnElement[bool]:
    """Match the approvals that a run has spent. It keeps them for its later stages, even past their expiry."""
    return (STATE == "spent") & (approvals.c.spent_by == run_id) & (approvals.c.spent_at > Now() - _KEPT_SECONDS)
