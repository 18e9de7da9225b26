"""Messages wait in an outbox. A run says whether its task is advisory, and an approval which run was queued for it."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("runs", sa.Column("advisory", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("approvals", sa.Column("queued_run", sa.Text))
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
