# METADATA
# title: Resources land only in allowed accounts, subscriptions and projects
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
#   narrow_to:
#     types: ["aws_*", "azurerm_*", "google_*"]
package rules.allowed_accounts

import data.lib.advice
import data.lib.finding
import data.lib.guardrail
import data.lib.inventory
import data.lib.text

findings contains guardrail.misconfigured(problem, `accounts = ["111122223333", "acme-prod-*"]`) if {
	not _allowed
	problem := "allowed_accounts needs accounts, a list of one or more strings in quotes"
}

findings contains finding.fail_with(resource, message, details) if {
	some resource in _judged
	resource.account in _refused

	noun := text.account(resource.cloud)
	message := sprintf("%s lands in %s %s, which is not allowed.", [resource.address, noun, resource.account])
	details := {
		"because": [sprintf("allowed accounts: %s", [concat(", ", _allowed)])],
		"fix": sprintf(_fix[resource.takes_provider_account], [noun]),
		"show": ["provider", "account"],
	}
}

findings contains finding.unknown(resource, reason) if {
	some resource in _judged
	resource.account == null
	reason := sprintf("its %s is not known; %s", [text.account(resource.cloud), advice.settled_by(_remedy(resource))])
}

_allowed := given if {
	given := inventory.parameter("allowed_accounts", "accounts", null)
	guardrail.is_filled_list(given)
}

_judged := [resource |
	count(_allowed) > 0
	some resource in inventory.resources
	_argument[resource.cloud]
]

# A plan has many resources and few accounts, so each account is matched once.
_refused contains account if {
	some account in {resource.account | some resource in _judged}
	account != null
	not guardrail.matches(_allowed, account)
}

_argument := {"aws": "allowed_account_ids", "azurerm": "subscription_id", "google": "project"}

_fix := {true: "Give it a provider in an allowed %s.", false: "Set its own %s to an allowed one."}

_remedy(resource) := sprintf("%s in its provider block or an account_mapping", [_argument[resource.cloud]]) if {
	resource.takes_provider_account
} else := sprintf("a %s that is known before the apply", [text.account(resource.cloud)])
