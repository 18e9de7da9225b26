# METADATA
# title: The plan was made by an allowed version of Terraform
# custom:
#   level: "off"
#   on_unknown: fail
package rules.terraform_version

import data.lib.finding
import data.lib.guardrail
import data.lib.inventory
import data.lib.versions

findings contains guardrail.misconfigured(problem, `constraint = ">= 1.9, < 2.0"`) if {
	not _constraint
	problem := "terraform_version needs constraint, a Terraform version constraint in quotes"
}

findings contains finding.fail_with("terraform", message, details) if {
	versions.is_version(input.terraform_version)
	not versions.allows(_constraint, input.terraform_version)

	message := sprintf("Terraform %s made this plan, but %s is required.", [input.terraform_version, _constraint])
	details := {
		"because": [sprintf("the plan's terraform_version is %s", [input.terraform_version])],
		"fix": "Choose an allowed version in the workspace's settings or the pipeline, and plan again.",
	}
}

findings contains finding.unknown("terraform", reason) if {
	not versions.is_version(input.terraform_version)
	reason := "the plan records no version; the whole output of `terraform show -json` would settle it"
}

_constraint := given if {
	given := inventory.parameter("terraform_version", "constraint", null)
	versions.is_constraint(given)
}
