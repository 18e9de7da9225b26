# METADATA
# title: A resource lands in the region that it is named for
# custom:
#   level: soft-mandatory
#   narrow_to:
#     traits: [names_another_region]
#   relies_on: [regions]
#   drawn_as: route
package rules.resource_region_mismatch

import data.lib.finding
import data.lib.fixes
import data.lib.inventory
import data.lib.remedy

findings contains finding.fail_with(resource, message, details) if {
	some resource in inventory.regional
	resource.region != null
	not inventory.ignores("resource_region_mismatch", "ignore_types", resource.type)

	doubts := [mention | some mention in resource.mentions; _contradicts(mention, resource)]
	mention := array.concat([doubt | some doubt in doubts; _is_supported(doubt)], doubts)[0]
	message := sprintf(
		"%s lands in %s, but its %s says %s.",
		[resource.address, resource.region, mention.where, mention.words],
	)
	details := {
		"advisory": _is_supported(mention) == false,
		"because": array.slice([sign.detail | some sign in mention.signs; sign.kind in _supporting], 0, 1),
		"fix": sprintf("%s, or correct the %s.", [fixes.move(resource, mention.regions), mention.where]),
		"remedies": _remedies(mention, resource),
		"show": ["provider", "region"],
	}
}

_supporting := {"module_variable", "alias", "swap", "sibling", "own_argument", "region_keys"}

_contradicts(mention, resource) if {
	not resource.region in mention.regions
	not inventory.ignores("resource_region_mismatch", "ignore_words", mention.words)
	not _is_explained(mention)
}

# CloudFront's certificate is in us-east-1 whichever region's site it serves.
_is_explained(mention) if {
	mention.where != "zone"
	"fixed" in _kinds(mention)
}

_is_explained(mention) if {
	mention.where != "zone"
	not "module_variable" in _kinds(mention)
	count(_kinds(mention) & {"stack_label", "handles"}) > 0
}

# The cloud refuses a zone of another region.
_is_supported(mention) if {
	mention.where == "zone"
} else := count(_kinds(mention) & _supporting) > 0

_kinds(mention) := {sign.kind | some sign in mention.signs}

_remedies(mention, resource) := array.concat([remedy.in_regions(resource, mention.regions)], [
remedy.local_value(resource, attribute, region) |
	mention.where == "zone"
	some attribute in ["availability_zone", "availability_zones"]
	some region in mention.regions
])
