# METADATA
# title: Modules come only from allowed sources
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
package rules.allowed_modules

import data.lib.finding
import data.lib.guardrail
import data.lib.inventory
import data.lib.sources

findings contains guardrail.misconfigured(problem, `sources = ["tfe.example.com/acme/*"]`) if {
	not _allowed
	problem := "allowed_modules needs sources, a list of strings"
}

findings contains finding.fail_with(call, message, details) if {
	some call in input.module_calls
	not call.kind in {"local", null}
	not sources.matches(_allowed, call.source)

	message := sprintf("%s comes from %s, which is not an allowed source.", [call.address, sources.plain(call.source)])
	details := {
		"because": [sprintf("allowed sources: %s", [concat(", ", array.concat(_allowed, ["any local path"]))])],
		"fix": "Change its source to an allowed one, or copy the module into the configuration.",
	}
}

findings contains finding.unknown(call, "the plan does not show its source; a literal source would settle it") if {
	some call in input.module_calls
	call.kind == null
}

findings contains entry if some entry in guardrail.missing_code

_allowed := given if {
	given := inventory.parameter("allowed_modules", "sources", null)
	guardrail.is_list(given)
}
