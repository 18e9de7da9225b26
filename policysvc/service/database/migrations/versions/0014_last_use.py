"""A token says when it was last used, and a workspace counts as synced only once its state was read."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("last_used_at", sa.Double))
    op.execute(
        "UPDATE ledger_workspaces SET synced_at = NULL WHERE state_digest IS NULL AND organization IN ("
        "SELECT organization FROM ledger_syncs WHERE status = 'failed' AND id IN ("
        "SELECT max(id) FROM ledger_syncs WHERE ended_at IS NOT NULL GROUP BY organization))"
    )
