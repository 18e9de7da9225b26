# METADATA
# title: Providers come only from allowed sources
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
package rules.allowed_providers

import data.lib.advice
import data.lib.finding
import data.lib.guardrail
import data.lib.inventory
import data.lib.sources

findings contains guardrail.misconfigured(problem, `sources = ["hashicorp/*"]`) if {
	not _allowed
	problem := "allowed_providers needs sources, a list of one or more strings"
}

findings contains finding.fail_with(provider, message, details) if {
	some provider in input.provider_constraints
	provider.source != null
	not sources.matches(_allowed, provider.source)

	message := sprintf("%s is %s, which is not an allowed provider.", [provider.address, sources.plain(provider.source)])
	details := {
		"because": [sprintf("allowed sources: %s", [concat(", ", _allowed)])],
		"cause": sprintf("provider %s", [provider.source]),
		"fix": "Give it an allowed source in required_providers, or remove it and all that uses it.",
	}
}

findings contains finding.unknown(provider, sprintf("its source is not known; %s", [advice.settled_by_source])) if {
	some provider in input.provider_constraints
	provider.source == null
}

findings contains entry if some entry in guardrail.missing_code

_allowed := [_with_namespace(pattern) | some pattern in given] if {
	given := inventory.parameter("allowed_providers", "sources", null)
	guardrail.is_filled_list(given)
}

# As in Terraform, "aws" is short for "hashicorp/aws".
_with_namespace(pattern) := pattern if regex.match(`/|^\*$`, pattern)

else := sprintf("hashicorp/%s", [trim_space(pattern)])
