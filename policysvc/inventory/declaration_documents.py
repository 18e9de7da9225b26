"""The declarations as JSON: what policies read. `policy/input.schema.json` describes it."""

from policysvc.inventory.steps import Steps
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json
from policysvc.terraform.plan.unknowns import unknown_paths


def module_calls(inventory: Steps) -> list[Json]:
    documents = []
    for address, call in inventory.declarations.calls.items():
        source = inventory.declarations.source_of(call)
        documents.append(
            {
                "address": address,
                "name": call.name,
                "module": call.parent.path if call.parent else "",
                "source": source and source.text,
                "kind": source and source.kind,
                "package": source and source.package,
                "version_constraint": source and (call.call.get("version_constraint") or ""),
                "ref": source and source.ref,
            }
        )
    return documents


def provider_constraints(inventory: Steps) -> list[Json]:
    return [
        {
            "address": address,
            "name": each.name,
            "module": each.call.path,
            "source": each.source,
            "version_constraint": each.version,
            "declared": each.declared,
        }
        for address, each in inventory.declarations.constraints.items()
    ]


def variables(inventory: Steps) -> list[Json]:
    values, declared = inventory.plan.variables, inventory.plan.root_module.get("variables") or {}
    return [
        {
            "address": f"var.{name}",
            "name": name,
            "value": values.get(name),
            "known": name in values,
            "sensitive": bool(follow(declared, (name, "sensitive"))),
            "description": follow(declared, (name, "description")) or "",
        }
        for name in sorted(declared or values)
    ]


def outputs(inventory: Steps) -> list[Json]:
    declared = inventory.plan.root_module.get("outputs") or {}
    return [
        {
            "address": f"output.{name}",
            "name": name,
            "action": follow(change, ("actions", 0)),
            "value": change.get("after"),
            "before": change.get("before"),
            "unknown_paths": unknown_paths(change.get("after_unknown")),
            "sensitive": bool(follow(declared, (name, "sensitive"))) or change.get("after_sensitive") is True,
            "description": follow(declared, (name, "description")) or "",
        }
        for name, change in sorted((inventory.plan.document.get("output_changes") or {}).items())
    ]


def terraform_version(inventory: Steps) -> str | None:
    version = inventory.plan.document.get("terraform_version")
    return version if isinstance(version, str) else None
