"""Who gets a message, and that they get it once."""

import threading

import pytest
import sqlalchemy as sa

from policysvc.model.errors import ConfigError
from policysvc.model.run import Run
from policysvc.service.access.audit import Action, record
from policysvc.service.access.identity import SERVICE
from policysvc.service.backups import revoke_restored
from policysvc.service.database.ledger_tables import workspaces
from policysvc.service.database.tables import outbox, runs
from policysvc.service.messages.sending import Messenger
from policysvc.service.retry import Deadline
from policysvc.service.runs.history import History
from policysvc.service.runs.pipelines import Pipelines
from policysvc.service.runs.queue import Verdict
from policysvc.service.settings import Settings, unknown_variables
from tests.support.service import wait_until


def messenger(database_url, **variables):
    environment = {f"POLICYSVC_NOTIFY_{name.upper()}": value for name, value in variables.items()}
    assert unknown_variables(environment) == []
    return Messenger(Settings.from_environment(environment | {"POLICYSVC_DATABASE_URL": database_url}))


def begin(engine, workspace="app", run_id="1", plan="plan"):
    return Pipelines(engine).begin(Run("acme", workspace, run_id, stage="post_plan"), None, plan)


def fail(engine, *arguments):
    Pipelines(engine).store_verdict(begin(engine, *arguments), Verdict("failed", error="No plan."))


def end_sync(engine, error):
    with engine.begin() as connection:
        record(connection, SERVICE, Action.SYNC_ENDED, {"error": error}, "acme")


def waiting(engine):
    with engine.connect() as connection:
        return connection.execute(sa.select(outbox)).all()


def empty(engine, *messengers):
    wait_until(lambda: [each.poll() for each in messengers] and not waiting(engine), "an empty outbox")


def titles(hook, name):
    return [message["title"] for message in hook.messages(name)]


def test_each_receiver_gets_its_scope_and_its_kinds(engine, database_url, hook):
    for workspace in ("pay-eu", "shop"):
        fail(engine, workspace)
    end_sync(engine, "TFE refused.")
    with engine.begin() as connection:
        record(connection, SERVICE, Action.POLICY_REFUSED, {"cause": "A typo."})
        connection.execute(workspaces.update().filter_by(name="shop").values(project="Web Shops", tags={"env": "prod"}))
    pay, shop, sync = "Run not judged: acme/pay-eu", "Run not judged: acme/shop", "Sync failed: acme"
    wanted = {
        "all": ("", "", [pay, shop, sync, "Reload failed"]),
        "acme": ("organizations=ACME", "", [pay, shop, sync]),
        "other": ("organizations=other", "", []),
        "pay_team": ("organizations=acme workspaces=pay-*", "", [pay]),
        "project": ('projects="Web Shops"', "", [shop]),
        "tag": ("tags=env=prod", "", [shop]),
        "operators": ("", "Sync_Failed, reload_failed", [sync, "Reload failed"]),
    }
    variables = {}
    for name, (scope, kinds, _) in wanted.items():
        variables |= {f"{name}_url": hook.url(name), f"{name}_scope": scope, f"{name}_kinds": kinds}
    empty(engine, messenger(database_url, **variables))
    assert {name: titles(hook, name) for name in wanted} == {name: each[2] for name, each in wanted.items()}


def test_replicas_that_race_send_each_message_once(engine, database_url, hook):
    names = [f"app{number}" for number in range(6)]
    for name in names:
        fail(engine, name)
    replicas = [messenger(database_url, url=hook.url("a")) for _ in range(3)]
    threads = [threading.Thread(target=empty, args=(engine, each)) for each in replicas]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(titles(hook, "a")) == [f"Run not judged: acme/{name}" for name in names]


def test_a_refused_message_is_sent_after_a_restart_and_only_to_whoever_lacks_it(engine, database_url, hook):
    urls = {"flaky_url": hook.url("flaky"), "sound_url": hook.url("sound")}
    hook.faults["flaky"] = [500]
    fail(engine)
    first = messenger(database_url, **urls)
    first.poll()
    wait_until(lambda: hook.messages("sound") and not hook.faults["flaky"], "both tries")
    first.stop(Deadline(60))
    assert hook.messages("flaky") == []
    empty(engine, messenger(database_url, **urls))
    assert titles(hook, "flaky") == titles(hook, "sound") == ["Run not judged: acme/app"]


def test_a_repeated_failure_is_told_once(engine, database_url, hook):
    for plan in ("same", "same", "other"):
        fail(engine, "app", "1", plan)
    for error in ("Refused.", "Refused.", None, "Refused."):
        end_sync(engine, error)
    empty(engine, messenger(database_url, url=hook.url("a")))
    assert titles(hook, "a") == ["Run not judged: acme/app"] * 2 + ["Sync failed: acme"] * 2


def test_a_check_that_the_service_never_ended_is_told(engine, database_url, hook):
    begin(engine)
    with engine.begin() as connection:
        connection.execute(runs.update().values(created_at=runs.c.created_at - 7200))
    for _ in range(2):
        History(engine, 30).purge()
    empty(engine, messenger(database_url, url=hook.url("a")))
    (message,) = hook.messages("a")
    assert "The service stopped" in message["message"]


def test_a_restore_sends_nothing_again(engine, database_url):
    fail(engine)
    assert waiting(engine)
    revoke_restored(database_url)
    assert waiting(engine) == []


def test_nothing_piles_up_without_a_receiver(engine, database_url):
    fail(engine)
    with engine.begin() as connection:
        connection.execute(outbox.insert().values(receiver="POLICYSVC_NOTIFY_REMOVED", message={}, created_at=0))
    messenger(database_url).poll()
    assert waiting(engine) == []


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"a": "canary"}, "POLICYSVC_NOTIFY_A is not a setting"),
        ({"a_url": "json://127.0.0.1", "a_scopes": "canary"}, "POLICYSVC_NOTIFY_A_SCOPES is not a setting"),
        ({"a_url": "json://127.0.0.1", "b_scope": "tags=canary"}, "POLICYSVC_NOTIFY_B_URL is not"),
        ({"a_url": "json://127.0.0.1", "a_scope": "workspace=canary"}, "POLICYSVC_NOTIFY_A_SCOPE is not a scope"),
        ({"a_url": "json://127.0.0.1", "a_kinds": "canary"}, "Choose among blocked, not_judged"),
        ({"a_url": "canary://127.0.0.1"}, "Apprise does not take POLICYSVC_NOTIFY_A_URL"),
    ],
)
def test_a_mistaken_setting_is_named_and_not_quoted(tmp_path, variables, words):
    with pytest.raises(ConfigError, match=words) as raised:
        messenger(f"sqlite:///{tmp_path / 'db'}", **variables)
    assert "canary" not in str(raised.value)
