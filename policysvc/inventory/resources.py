"""Lists a plan's resource instances, and files each under its module."""

from policysvc.inventory.model import Module, Resource
from policysvc.terraform.plan.address import with_key, within
from policysvc.terraform.plan.expressions import cloud_of
from policysvc.terraform.plan.marks import marked_values, with_placeholders_unknown
from policysvc.terraform.plan.model import PLACEHOLDER, Json, Plan


def list_resources(plan: Plan, root: Module) -> list[Resource]:
    """List managed resources and data sources. A deposed object joins the resource whose address it repeats."""
    modules = {"": root}
    clouds: dict[str, str] = {}
    resources: dict[str, Resource] = {}

    def add(entry: Json, address: str, change: Json, values: Json | None) -> None:
        module_address = entry.get("module_address") or ""
        module = modules.get(module_address) or modules.setdefault(module_address, root.find(module_address))
        source = entry.get("provider_name") or entry["type"].partition("_")[0]
        block_id = (entry["mode"], entry["type"], entry["name"])
        resource = resources[address] = Resource(
            address,
            entry["type"],
            entry["name"],
            entry.get("index"),
            entry["mode"] == "managed",
            clouds.get(source) or clouds.setdefault(source, cloud_of(source)),
            module,
            module.call.block(block_id),
            _action(change["actions"]),
            values or {},
            change,
            entry.get("previous_address"),
        )
        if not resource.leaves_state:
            module.resources.setdefault(block_id, {})[resource.key] = resource

    for entry in plan.prior_resources:
        if entry["mode"] == "data":
            # Terraform 0.12 left the module and the key out of addresses in state.
            address = within(entry["module_address"], f"data.{entry['type']}.{entry['name']}")
            change = {"actions": ["read"], "sensitive_values": entry.get("sensitive_values")}
            values = entry.get("values")
            if PLACEHOLDER in marked_values(values, change["sensitive_values"]):
                read = with_placeholders_unknown({"after": values})
                values, change["after_unknown"] = read["after"], read["after_unknown"]
            add(entry, with_key(address, entry.get("index")), change, values)

    deposed = []
    for entry in plan.changes:
        change = entry["change"]
        if _has_placeholder(change):
            change = with_placeholders_unknown(change)
        if entry.get("deposed"):
            deposed.append(entry | {"change": change})
        elif entry["mode"] != "ephemeral":
            leaves = change["actions"] in (["delete"], ["forget"])
            add(entry, entry["address"], change, change.get("before" if leaves else "after"))
    for entry in deposed:
        if entry["address"] in resources:
            resources[entry["address"]].deposed += (entry["change"],)
        else:
            add(entry, entry["address"], entry["change"], entry["change"].get("before"))
    return sorted(resources.values(), key=lambda resource: resource.address)


def _has_placeholder(change: Json) -> bool:
    before = marked_values(change.get("before"), change.get("before_sensitive"))
    return PLACEHOLDER in before + marked_values(change.get("after"), change.get("after_sensitive"))


def _action(actions: list[str]) -> str:
    """Return one word for the actions. With `destroy = false`, a replacement only forgets and creates."""
    if len(actions) == 1:
        return actions[0]
    return "create" if "forget" in actions else "replace"
