"""The input of native rules, ours and users' alike. `input.schema.json` describes it."""

from collections.abc import Collection, Iterable

from policysvc.inventory.model import Resource
from policysvc.inventory.views import declarations as declared
from policysvc.inventory.views.documents import RESOURCE_FIELDS, provider_document, resource_document
from policysvc.policy.run_input import native_run_fields
from policysvc.policy.subject import Subject
from policysvc.terraform.plan.model import Json

_ON_DEMAND = {
    "module_calls": declared.module_calls,
    "provider_constraints": declared.provider_constraints,
    "variables": declared.variables,
    "outputs": declared.outputs,
    "terraform_version": declared.terraform_version,
}


def policy_input(
    subject: Subject,
    resource_fields: Collection[str] | None = None,
    resources: Iterable[Resource] | None = None,
    keys: Collection[str] | None = None,
) -> Json:
    """Build the input, by default all of it.

    `resources` may hold data sources too. `keys` are the top-level keys to build.
    """
    inventory, run = subject.inventory, subject.run
    seen = [*inventory.resources, *inventory.data_sources] if resources is None else list(resources)
    fields = [field for field in RESOURCE_FIELDS if resource_fields is None or field in resource_fields]
    return {
        "resources": [resource_document(inventory, each, fields) for each in seen if each.managed],
        "data_sources": [resource_document(inventory, each, fields) for each in seen if not each.managed],
        "providers": [provider_document(inventory, provider) for provider in inventory.providers],
        **{key: build(inventory) for key, build in _ON_DEMAND.items() if keys is None or key in keys},
        "parameters": {rule: dict(values) for rule, values in subject.parameters.items()},
        "estate": {section: dict(found) for section, found in subject.estate_matches.items()},
        "run": {
            **native_run_fields(run),
            "stage": run.stage,
            "speculative": run.speculative,
            "reattached_providers": list(run.reattached_providers),
            "missing_source": None if subject.source else run.source_words,
        },
    }
