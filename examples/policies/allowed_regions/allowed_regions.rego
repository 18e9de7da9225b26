# METADATA
# title: Resources land only in allowed regions
# custom:
#   level: soft-mandatory
package rules.allowed_regions

import data.lib.finding
import data.lib.inventory

findings contains finding.fail_with(resource, message, {"show": ["region"]}) if {
	some resource in inventory.regional
	resource.region != null
	not resource.region in inventory.parameter("allowed_regions", "regions", ["eu-west-1"])
	message := sprintf("%s lands in %s, which is not allowed.", [resource.address, resource.region])
}

findings contains finding.unknown(resource, "its region is not known") if {
	some resource in inventory.regional
	resource.region == null
}
