"""The keys of azurerm, azuread and google: how many types have one, and those that are easy to get wrong."""

import pytest

from policysvc.providers.keys import Identities, coverage
from policysvc.providers.schema import schema_of

IDENTITIES = Identities()


@pytest.mark.parametrize("provider", ["azuread", "azurerm", "google"])
def test_nearly_every_type_is_covered(provider):
    counts = coverage(IDENTITIES, schema_of(provider).resource_types)
    assert counts.with_keys + counts.assigned >= 0.95 * counts.types


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("azurerm_advisor_suppression", "name resource_id recommendation_id"),
        ("azurerm_eventhub_namespace_disaster_recovery_config", "name resource_group_name namespace_name"),
        ("azurerm_iothub_endpoint_storage_container", "name iothub_id"),
        ("azurerm_log_analytics_solution", "resource_group_name solution_name workspace_name"),
        ("azurerm_stream_analytics_output_blob", "name resource_group_name stream_analytics_job_name"),
        ("google_billing_project_info", ""),
        ("google_monitoring_slo", "slo_id project service"),
        ("google_parameter_manager_parameter_version", "parameter_version_id parameter"),
        ("google_redis_cluster_user_created_connections", "name region"),
    ],
)
def test_a_key_has_every_argument_that_tells_two_objects_apart(kind, attributes):
    (key,) = IDENTITIES.of(kind).keys
    assert {*(part.path for part in key.parts), *key.within} == set(attributes.split())


@pytest.mark.parametrize(
    "kind", ["google_access_context_manager_service_perimeter_egress_policy", "google_iap_client", "azuread_invitation"]
)
def test_one_of_many_parts_does_not_take_its_parents_key(kind):
    assert IDENTITIES.of(kind).keys == ()


@pytest.mark.parametrize(
    ("one", "other", "compete"),
    [
        ("azurerm_data_factory_dataset_http", "azurerm_data_factory_dataset_mysql", True),
        ("azurerm_linux_virtual_machine", "azurerm_virtual_machine", True),
        ("azurerm_dns_mx_record", "azurerm_dns_txt_record", False),
        ("azurerm_log_analytics_workspace_table", "azurerm_log_analytics_workspace_table_custom_log", False),
    ],
)
def test_types_compete_for_names_only_within_one_arm_type(one, other, compete):
    assert (IDENTITIES.of(one).name.namespace == IDENTITIES.of(other).name.namespace) is compete


@pytest.mark.parametrize(
    ("kind", "import_id"),
    [
        ("azurerm_servicebus_queue", "{namespace_id}/queues/{name}"),
        ("azurerm_spring_cloud_storage", "{spring_cloud_service_id}/storages/{name}"),
        (
            "azurerm_sentinel_data_connector_aws_s3",
            "{log_analytics_workspace_id}/providers/Microsoft.SecurityInsights/dataConnectors/{name}",
        ),
        ("google_pubsub_topic_iam_member", "projects/{account}/topics/{topic} {role} {member}"),
    ],
)
def test_import_ids_are_whole(kind, import_id):
    assert IDENTITIES.of(kind).import_id == import_id
