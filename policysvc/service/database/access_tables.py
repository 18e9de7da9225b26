"""The tables of tokens, sign-ins, approvals and the audit trail, as the migrations leave them."""

import sqlalchemy as sa

from policysvc.service.database.tables import metadata

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("scope", sa.JSON, nullable=False),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("expires_at", sa.Double),
    sa.Column("revoked_at", sa.Double),
    sa.Column("last_used_at", sa.Double),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),  # of the key in the browser's cookie
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("proof", sa.JSON, nullable=False),  # from which each request works out the rights anew
    sa.Column("expires_at", sa.Double, nullable=False),
)

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization", sa.Text, nullable=False, index=True),  # in lower case
    sa.Column("workspace", sa.Text, nullable=False),
    sa.Column("workspace_id", sa.Text),
    sa.Column("ledger_id", sa.Integer, index=True),  # as in `runs`
    sa.Column("run", sa.Text, nullable=False),  # the failed row of `runs`, which is purged in time
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("findings", sa.JSON, nullable=False),  # each with the keyed digest of its planned changes
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("approved_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("expires_at", sa.Double, nullable=False),
    sa.Column("withdrawn_by", sa.Text),
    sa.Column("withdrawn_at", sa.Double),
    sa.Column("spent_by", sa.Text),  # a run's id in the ledger
    sa.Column("spent_at", sa.Double),
    sa.Column("queued_run", sa.Text),  # the one that we queued in TFE; empty until TFE has answered
)

# Triggers refuse every update and delete.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("actor_kind", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False, index=True),
    sa.Column("organization", sa.Text),
    sa.Column("workspace", sa.Text),
    sa.Column("ledger_id", sa.Integer, index=True),  # as in `runs`
    sa.Column("details", sa.JSON, nullable=False),
)
