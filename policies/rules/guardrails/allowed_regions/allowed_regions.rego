# METADATA
# title: Resources land only in allowed regions
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
#   relies_on: [regions]
#   drawn_as: route
package rules.allowed_regions

import data.lib.finding
import data.lib.fixes
import data.lib.guardrail
import data.lib.inventory
import data.lib.regions
import data.lib.remedy
import data.lib.text

findings contains guardrail.misconfigured(problem, `regions = ["eu-west-1", "eu-central-*"]`) if {
	not _allowed
	problem := "allowed_regions needs regions, a list of one or more strings"
}

# `relies_on` lists each resource whose region is not known as unchecked.
findings contains finding.fail_with(resource, message, details) if {
	some resource in inventory.regional
	resource.region in _refused

	message := sprintf("%s lands in %s, which is not an allowed region.", [resource.address, resource.region])
	choices := _choices(resource.cloud)
	details := {
		"because": [sprintf("allowed regions: %s", [concat(", ", _allowed)])],
		"fix": _fix(resource, choices),
		"remedies": [remedy.in_regions(resource, choices) | count(choices) > 0],
		"show": ["region"],
	}
}

# Only a warning, since the region may be newer than the table.
findings contains finding.fail_with([], message, {"advisory": true, "fix": fix, "key": pattern}) if {
	some pattern in _allowed
	every region in _known | _in_use {
		not guardrail.matches([pattern], region)
	}

	message := sprintf("In policysvc.hcl, allowed_regions has %q, which matches no known region.", [pattern])
	fix := "Correct its spelling. Name a region, not a zone."
}

# Azure writes one location as "West Europe" or "westeurope".
_allowed := [replace(pattern, " ", "") | some pattern in given] if {
	given := inventory.parameter("allowed_regions", "regions", null)
	guardrail.is_filled_list(given)
}

_in_use := {resource.region | some resource in inventory.regional} - {null}

_refused contains region if {
	count(_allowed) > 0
	some region in _in_use
	not guardrail.matches(_allowed, region)
}

_google_multi_regions := {"us", "eu", "europe", "asia", "eur3", "eur4", "nam4", "nam5", "asia1"}

_known := {region | some codes in regions.codes; some region, _ in codes} | _google_multi_regions

_open[cloud] contains region if {
	some cloud, codes in regions.codes
	some region, _ in codes
	guardrail.matches(_allowed, region)
}

# A region that the plan uses already is the likelier wish.
_choices(cloud) := used if {
	used := _open[cloud] & _in_use
	count(used) > 0
} else := object.get(_open, cloud, set())

_fix(resource, choices) := "Add a region of its cloud to regions in policysvc.hcl." if {
	count(choices) == 0
} else := sprintf("Set its zone, location or region to lie in one of: %s.", [text.listed(choices)]) if {
	resource.cloud == "google"
} else := sprintf("%s.", [fixes.move(resource, choices)])
