# METADATA
# title: Protected resources are neither destroyed nor replaced
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
package rules.prevent_destroy

import data.lib.finding
import data.lib.guardrail
import data.lib.inventory

findings contains guardrail.misconfigured(problem, `types = ["aws_db_instance", "aws_s3_*"]`) if {
	not _protected
	problem := "prevent_destroy needs types, a list of one or more strings"
}

# `inventory.resources` leaves out what is deleted, so this reads `input.resources`.
findings contains finding.fail_with(resource, message, details) if {
	some resource in input.resources
	resource.action in {"delete", "replace"}
	guardrail.matches(_protected, resource.type)

	words := _words[resource.action]
	message := sprintf("%s would be %s, but its type is protected.", [resource.address, words.outcome])
	details := {"because": [sprintf("protected types: %s", [concat(", ", _protected)])], "fix": words.fix}
}

_protected := given if {
	given := inventory.parameter("prevent_destroy", "types", null)
	guardrail.is_filled_list(given)
}

_words := {
	"delete": {
		"outcome": "destroyed",
		"fix": concat(" ", [
			"Put it back in the configuration. If it has a new address, add a moved block.",
			"To keep the object without managing it, add a removed block with destroy = false.",
		]),
	},
	"replace": {
		"outcome": "destroyed and made again",
		"fix": `Undo what the plan marks with "forces replacement". If it is tainted, run terraform untaint.`,
	},
}
