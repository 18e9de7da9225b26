"""The tables of the name ledger, as the migrations leave them. Organizations are in lower case."""

import sqlalchemy as sa

from policysvc.service.database.engine import Now
from policysvc.service.database.tables import metadata

workspaces = sa.Table(
    "ledger_workspaces",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("organization", sa.Text, nullable=False),
    sa.Column("tfe_id", sa.Text, nullable=False, index=True),  # its name, if TFE has not given it an id
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("project", sa.Text),
    sa.Column("tags", sa.JSON(none_as_null=True)),
    sa.Column("state_at", sa.Double),  # when the last state that was read was written
    sa.Column("state_digest", sa.Text),  # of that state's version and how it was read; null once a run changes a name
    sa.Column("state_lineage", sa.Text),  # a digest; it and the serial are those of the last raw state that was read
    sa.Column("state_serial", sa.BigInteger),
    sa.Column("heard_at", sa.Double),  # when the last event of any run came
    sa.Column("listed_by", sa.Text),  # a keyed hash of the token for which TFE last listed it
    sa.Column("synced_at", sa.Double),  # when a sync last read its state, or found that unchanged
    sa.Column("sync_problem", sa.Text),
    sa.Column("removed_at", sa.Double),  # deleted in TFE, or released whole
    sa.Column("name_lost", sa.Boolean, nullable=False, server_default=sa.false()),  # another workspace has it now
    sa.Column("named_at", sa.Double, nullable=False, server_default="0"),  # when TFE made the newest run that named it
    sa.Column("name_is_from_api", sa.Boolean, nullable=False, server_default=sa.false()),  # so no event changes it
    sa.Column("merged_into", sa.Integer, index=True),  # the row that turned out to be the same workspace
    sa.UniqueConstraint("organization", "tfe_id"),
)
IS_FROM_TFE = workspaces.c.tfe_id != workspaces.c.name
# Outside TFE a workspace is nothing but its name, so it keeps that through a release.
HAS_NAME = ~workspaces.c.name_lost & (workspaces.c.removed_at.is_(None) | ~IS_FROM_TFE)

# policysvc.service.ledger.entries.Entry describes a row.
names = sa.Table(
    "ledger_names",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("workspace", sa.Integer, sa.ForeignKey("ledger_workspaces.id"), nullable=False, index=True),
    sa.Column("slot", sa.Text, nullable=False, index=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("account", sa.Text, nullable=False),
    sa.Column("region", sa.Text, nullable=False),
    sa.Column("zone", sa.Text, nullable=False),
    sa.Column("parent", sa.Text, nullable=False),
    sa.Column("shared_by_design", sa.Boolean, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("expires_at", sa.Double),
    sa.Column("lingers_for", sa.Double),
    sa.Column("content", sa.Text),
    sa.Column("brought_by", sa.Text),
    sa.Column("probably_gone", sa.Boolean, nullable=False, server_default=sa.false()),
)
# False for a deleted name once the cloud has freed it.
IS_STILL_TAKEN = (names.c.state != "deleted") | sa.func.coalesce(names.c.expires_at > Now(), True)

runs = sa.Table(
    "ledger_runs",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("workspace", sa.Integer, sa.ForeignKey("ledger_workspaces.id"), nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),  # by TFE's clock
    sa.Column("first_seen_at", sa.Double, nullable=False),
    sa.Column("stage", sa.Integer, nullable=False),  # the furthest whose plan was seen
    sa.Column("applying", sa.Boolean, nullable=False),
    sa.Column("outcome", sa.Text),  # a policysvc.service.ledger.events.Ending, or null while the run goes on
    sa.Column("creates", sa.JSON(none_as_null=True)),  # those that no later plan has shown in state
    sa.Column("changes", sa.Text),  # as JSON, the entries that its plan takes or gives up
    sa.Column("found_gone", sa.Text),  # entries whose object its plan showed to be gone, whatever became of the run
    # Its plan came before its apply began, so its id gives its place among the applies.
    sa.Column("is_ordered", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("applied_at", sa.Double),  # when we heard of it
    sa.UniqueConstraint("workspace", "run_id"),
)

# The audit trail has each release too, but cannot follow an organization's rename as these rows do.
releases = sa.Table(
    "ledger_releases",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("released_at", sa.Double, nullable=False),
    sa.Column("organization", sa.Text, nullable=False),
    sa.Column("workspace", sa.Text, nullable=False),
    sa.Column("ledger_id", sa.Integer, index=True),  # as in the history's `runs`
    sa.Column("name", sa.Text),  # null for a whole workspace
    sa.Column("entries", sa.Integer, nullable=False),
    sa.Column("released_by", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
)

former_names = sa.Table(
    "ledger_former_names",
    metadata,
    sa.Column("organization", sa.Text, primary_key=True),
    sa.Column("former", sa.Text, primary_key=True),
)

syncs = sa.Table(
    "ledger_syncs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("organization", sa.Text, nullable=False, index=True),
    sa.Column("status", sa.Text, nullable=False),  # queued, running, finished or failed
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("leased_until", sa.Double),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double),
    sa.Column("total", sa.Integer),  # of workspaces, once TFE has said
    sa.Column("done", sa.Integer, nullable=False),
    sa.Column("downloaded", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("found", sa.JSON(none_as_null=True)),
)
