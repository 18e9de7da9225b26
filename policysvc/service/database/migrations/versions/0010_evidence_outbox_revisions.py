"""The evidence on which the ledger frees a name, the outbox, published configurations, and the hashing key."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    _upgrade_ledger()
    op.add_column("runs", _flag("advisory"))
    op.add_column("approvals", sa.Column("queued_run", sa.Text))
    op.add_column("tokens", sa.Column("last_used_at", sa.Double))
    # The service adds the key when it starts, since only it has the secret that wraps it.
    op.create_table("hashing_key", sa.Column("wrapped", sa.Text, primary_key=True))
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("run", sa.Text),
        sa.Column("event", sa.BigInteger),
        sa.Column("receiver", sa.Text),
        sa.Column("message", sa.JSON(none_as_null=True)),
        sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),
        sa.Column("due_at", sa.Double, nullable=False, server_default="0"),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "revisions",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("commit", sa.Text),
        sa.Column("published_by", sa.Text, nullable=False),
        sa.Column("published_at", sa.Double, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )


def _upgrade_ledger() -> None:
    op.add_column("ledger_names", _flag("probably_gone"))
    op.add_column("ledger_runs", _flag("is_ordered"))
    op.add_column("ledger_runs", sa.Column("found_gone", sa.Text))
    op.add_column("ledger_workspaces", sa.Column("heard_at", sa.Double))
    op.execute("UPDATE ledger_runs SET is_ordered = (stage > 0)")
    # A name that is being given up waits for evidence, not for a time.
    op.execute("UPDATE ledger_names SET expires_at = NULL WHERE state IN ('destroying', 'forgetting')")
    # A worldwide key of AWS has its partition for an account. One that was stored without any matches in all.
    op.execute("UPDATE ledger_names SET account = '*' WHERE substr(type, 1, 4) = 'aws_' AND account = ''")
    # A workspace that a failed sync only listed does not count as synced.
    op.execute(
        "UPDATE ledger_workspaces SET synced_at = NULL WHERE state_digest IS NULL AND organization IN ("
        "SELECT organization FROM ledger_syncs WHERE status = 'failed' AND id IN ("
        "SELECT max(id) FROM ledger_syncs WHERE ended_at IS NOT NULL GROUP BY organization))"
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())
