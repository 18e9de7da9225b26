import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.errors import ConfigError
from tests.support.cases import check_document, plan_document

VAULT = "azure_key_vault_replaced_same_name"


def replaced(document):
    return next(each["change"] for each in document["resource_changes"] if len(each["change"]["actions"]) == 2)


def messages(opa, document):
    return [each.message for each in check_document(opa, document).report.findings]


@pytest.mark.parametrize(("old", "new", "said"), [(7, 0, "for 7 days"), (None, 7, "for 30 days"), (0, 30, None)])
def test_the_window_is_that_of_the_old_secret(opa, old, new, said):
    document = plan_document("secret_replaced_same_name")
    change = replaced(document)
    change["before"]["recovery_window_in_days"], change["after"]["recovery_window_in_days"] = old, new
    assert [said in message for message in messages(opa, document)] == ([True] if said else [])


@pytest.mark.parametrize(
    ("protected", "moves", "settings", "fails"),
    [
        (True, True, {}, True),
        (True, False, {}, False),
        (True, False, {"recover_soft_deleted_key_vaults": False}, True),
        (False, True, {}, False),
        (False, True, {"purge_soft_delete_on_destroy": False}, True),
    ],
)
def test_a_vault_is_free_if_it_is_purged_or_recovered_in_place(opa, protected, moves, settings, fails):
    document = plan_document(VAULT)
    change = replaced(document)
    change["before"]["purge_protection_enabled"] = protected
    if not moves:
        change["before"]["location"] = change["after"]["location"]
    features = [{"key_vault": [{name: {"constant_value": value} for name, value in settings.items()}]}]
    document["configuration"]["provider_config"]["azurerm"]["expressions"]["features"] = features
    assert ["stays taken" in message for message in messages(opa, document)] == [True] * fails


def test_a_users_row_for_a_type_without_a_name_scope_is_refused(tmp_path):
    (tmp_path / "lingering_names.tsv").write_text("type\tdays\naws_sqs_queue\t1\naws_sqs_queues\t1\n")
    with pytest.raises(ConfigError, match="aws_sqs_queues has no name in keys"):
        load_facts([tmp_path])
