# METADATA
# title: A resource and what it needs are in one region
# custom:
#   level: soft-mandatory
#   narrow_to:
#     traits: [refers_across_regions, may_disagree]
#   relies_on: [regions, references, region_crossings]
#   drawn_as: crossing
package rules.cross_region_reference

import data.lib.agreements
import data.lib.finding
import data.lib.inventory
import data.lib.remedy

findings contains finding.fail_with(_addresses(resource, tie), message, details) if {
	some resource in inventory.regional
	not inventory.ignores("cross_region_reference", "ignore_types", resource.type)
	apart := [tie | some tie in resource.ties; _differing(resource, tie)]
	some target in {tie.address | some tie in apart}
	tie := [tie | some tie in apart; tie.address == target][0]

	part := _differing(resource, tie)
	message := sprintf(
		"%s is in %s, but its %s, %s, is in %s. The cloud needs them in one %s.",
		[resource.address, _place(resource)[part], tie.attribute, _target(tie), tie[part], part],
	)
	details := {"fix": _fix(resource, tie, part), "remedies": _remedies(resource, tie, part), "show": ["region"]}
}

findings contains failure if {
	some resource in array.concat(inventory.resources, input.data_sources)
	not inventory.ignores("cross_region_reference", "ignore_types", resource.type)
	some failure in agreements.failures(resource, "region", "region")
}

_differing(resource, tie) := "region" if {
	tie.same != null
	_differ(resource.region, tie.region)
} else := "zone" if {
	tie.same == "zone"
	_differ(resource.zone, tie.zone)
}

_place(resource) := {"region": resource.region, "zone": resource.zone}

_differ(one, other) if count({one, other} - {null}) == 2

_addresses(resource, tie) := [address | some address in [resource.address, tie.address]; address != null]

_target(tie) := "given as text" if tie.address == null

else := tie.address

_fix(_, tie, "zone") := sprintf("Set its zone to %s, or refer to one in its own zone.", [tie.zone])

_fix(resource, tie, "region") := sprintf("Refer to one in %s, or move one of the two.", [resource.region]) if {
	tie.address != null
} else := sprintf("Name one in %s, or move it to %s.", [resource.region, tie.region])

_remedies(resource, tie, part) := [remedy.together(resource, tie, part)] if {
	tie.address != null
} else := [remedy.local_value(resource, tie.attribute, tie.region), remedy.in_regions(resource, [tie.region])]
