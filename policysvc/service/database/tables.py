"""All tables but the ledger's, as the migrations leave them. Times are seconds since 1970 by the database's clock."""

import sqlalchemy as sa

metadata = sa.MetaData()

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # TFE's task_result_id, or one that we make for a pipeline's check
    sa.Column("report_key", sa.Text, nullable=False, unique=True),
    sa.Column("organization", sa.Text, nullable=False),
    sa.Column("workspace", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False, index=True),
    sa.Column("run_url", sa.Text),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),  # queued, running, passed or failed
    sa.Column("error", sa.Text),  # why it could not be judged
    sa.Column("delivery", sa.Text),  # how the final callback ended
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("kind", sa.Text, nullable=False, server_default="run_task"),  # or pipeline
    sa.Column("speculative", sa.Boolean),
    sa.Column("advisory", sa.Boolean, nullable=False, server_default=sa.false()),  # so its failure stopped nothing
    sa.Column("workspace_id", sa.Text),  # TFE's
    # Whose it is, in `ledger_workspaces`: the names above only say what it was called. Null if that is not known.
    sa.Column("ledger_id", sa.Integer),
    sa.Index("ix_runs_ledger_id", "ledger_id", "created_at"),
    sa.Column("created_by", sa.Text),  # the person, by the word of TFE or of the pipeline
    # Only a pipeline's run has the rest.
    sa.Column("recorded_by", sa.Text),  # the token that sent it
    sa.Column("alias", sa.Text),  # the ledger's id for this try of the run; null if it is speculative
    sa.Column("plan_digest", sa.Text),  # keyed, since a plan holds secrets
    sa.Column("run_status", sa.Text),  # how the run ended, in TFE's words
)

# A row lives from the 200 until the final callback.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("encrypted_request", sa.LargeBinary, nullable=False),  # encrypted, since it holds the access token
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("takeovers", sa.Integer, nullable=False),
    sa.Column("leased_until", sa.Double),
    sa.Column("callback", sa.Text),  # the verdict, as it is sent
    sa.Column("created_at", sa.Double, nullable=False),
)

reports = sa.Table(
    "reports",
    metadata,
    sa.Column("id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("report", sa.Text, nullable=False),
    sa.Column("overview", sa.Text, nullable=False),
    sa.Column("changes", sa.JSON(none_as_null=True)),  # by each finding that can be approved, a keyed digest
)

run_rules = sa.Table(
    "run_rules",
    metadata,
    sa.Column("id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("rule", sa.Text, primary_key=True),
    sa.Column("blocks", sa.Boolean, nullable=False),
)

# A row starts as a failed run or an audit event. A worker replaces it with a message for each receiver that wants one.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("run", sa.Text),
    sa.Column("event", sa.BigInteger),
    sa.Column("receiver", sa.Text),  # its name, since its URL is a secret
    sa.Column("message", sa.JSON(none_as_null=True)),
    sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),
    sa.Column("due_at", sa.Double, nullable=False, server_default="0"),
    sa.Column("created_at", sa.Double, nullable=False),
)

# One key, with a row for each secret that opens it.
hashing_key = sa.Table("hashing_key", metadata, sa.Column("wrapped", sa.Text, primary_key=True))

# One row for a run, at its latest check.
kept_runs = sa.Table(
    "kept_runs",
    metadata,
    sa.Column("id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),  # redacted, compressed and encrypted
)

# Each publication of a configuration. The newest is in force.
revisions = sa.Table(
    "revisions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("commit", sa.Text),
    sa.Column("published_by", sa.Text, nullable=False),
    sa.Column("published_at", sa.Double, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),  # the files, as compressed JSON
)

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
