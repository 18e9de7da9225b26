import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from policysvc.service.database.engine import open_database
from policysvc.service.database.ledger_tables import metadata
from policysvc.service.database.migrate import migrate
from policysvc.service.runs.history import History
from tests.service.ledger.plans import plan, storage
from tests.service.ledger.runs import Organization

OLD_ROWS = (
    "INSERT INTO runs (id, report_key, organization, workspace, run_id, stage, status, created_at) "
    "VALUES ('taskrs-1', 'key', 'acme', 'east', 'run-1', 'post_plan', 'passed', 4e9)",
    "INSERT INTO reports (id, report, overview) VALUES ('taskrs-1', "
    """'{"status": "passed", "findings": [], "unchecked": [], "rules": []}', """
    """'{"providers": [], "regions": [], "links": [], "crossings": []}')""",
    "INSERT INTO run_rules (id, rule) VALUES ('taskrs-1', 'alias_unused')",
)


def test_database_from_before_the_ledger_keeps_its_runs_and_gains_a_ledger(new_database, checker):
    engine = open_database(new_database())
    config = Config()
    config.set_main_option("script_location", "policysvc.service.database:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        for statement in OLD_ROWS:
            connection.exec_driver_sql(statement)
    assert not sa.inspect(engine).has_table("ledger_names")

    migrate(engine)

    history = History(engine, keep_days=30)
    assert history.run("key")["rules"] == ["alias_unused"]
    report, overview = history.report("taskrs-1")
    assert (report["status"], overview["providers"]) == ("passed", [])
    organization = Organization(engine, checker)
    assert [organization.plan(workspace, plan(storage("logs"))).passed for workspace in "ab"] == [True, False]
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_workspaces_that_a_broken_sync_only_listed_are_no_longer_synced(new_database):
    engine = open_database(new_database())
    config = Config()
    config.set_main_option("script_location", "policysvc.service.database:migrations")
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0007")
        connection.exec_driver_sql(
            "INSERT INTO ledger_workspaces "
            "(organization, tfe_id, name, synced_at, state_digest, newest_created_at, newest_run) VALUES "
            "('broken', 'ws-1', 'read', 5, 'd', 0, 0), ('broken', 'ws-2', 'listed', 5, NULL, 0, 0), "
            "('whole', 'ws-3', 'empty', 5, NULL, 0, 0)"
        )
        connection.exec_driver_sql(
            "INSERT INTO ledger_syncs (organization, status, attempt, created_at, ended_at, done, downloaded) VALUES "
            "('whole', 'failed', 1, 1, 2, 0, 0), ('whole', 'finished', 1, 4, 6, 1, 0), "
            "('broken', 'failed', 1, 4, 6, 1, 1)"
        )
    migrate(engine)
    with engine.connect() as connection:
        found = dict(connection.exec_driver_sql("SELECT name, synced_at FROM ledger_workspaces").all())
    assert found == {"read": 5, "listed": None, "empty": 5}
    engine.dispose()
