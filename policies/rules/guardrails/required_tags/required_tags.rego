# METADATA
# title: Resources carry the required tags
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
package rules.required_tags

import data.lib.finding
import data.lib.guardrail
import data.lib.inventory
import data.lib.text

findings contains guardrail.misconfigured(problem, `tags = { owner = [], env = ["dev", "prod"] }`) if {
	not _required
	problem := "required_tags needs tags, a list of keys or a map from each key to a list of strings"
}

findings contains finding.fail_with(resource, message, details) if {
	some [resource, tags] in _taggable
	faults := _faults(tags)
	count(faults) > 0

	message := sprintf("%s lacks a valid tag for %s.", [resource.address, text.listed(object.keys(faults))])
	details := _details(faults, resource.tags.attribute)
}

findings contains finding.unknown(resource, reason) if {
	some [resource, tags] in _taggable
	reason := sprintf("it needs a tag for %s, and %s", [_unknown_keys(tags), resource.tags.doubt])
}

_given := inventory.parameter("required_tags", "tags", null)

# Each key's allowed values. An empty list allows any.
_required := {key: [] | some key in _given} if {
	guardrail.is_filled_list(_given)
} else := _given if {
	is_object(_given)
	count(_given) > 0
	every values in _given {
		guardrail.is_list(values)
	}
}

# Only the required tags are kept. Most resources then have the same, and OPA judges equal arguments once.
_taggable := [[resource, tags] |
	some resource in inventory.resources
	resource.tags != null
	tags := {"complete": resource.tags.complete, "values": _kept(resource.cloud, resource.tags.values)}
]

# Azure ignores the case of keys.
_kept("azurerm", values) := [[key, value] |
	some key, _ in _required
	some name, value in values
	lower(name) == lower(key)
]

_kept(cloud, values) := [[key, values[key]] | some key, _ in _required] if cloud != "azurerm"

# The key's value, in a set that is empty if there is no such tag.
_found(tags, key) := {value | some [name, value] in tags.values; name == key}

_faults(tags) := {key: _fault(tags, key) | some key, _ in _required}

_fault(tags, key) := "is not set" if {
	tags.complete
	_found(tags, key) == set()
} else := "is blank" if {
	some value in (_found(tags, key) - {null})
	trim_space(value) == ""
} else := sprintf("is \"%s\", which is not allowed", [min(refused)]) if {
	count(_required[key]) > 0
	refused := _found(tags, key) - ({null} | {value | some value in _required[key]})
	count(refused) > 0
}

_details(faults, attribute) := {
	"because": [sprintf("%s %s", [key, fault]) | some key, fault in faults],
	"fix": sprintf("In its %s, set %s.", [attribute, concat("; ", [_wanted(key) | some key, _ in faults])]),
}

_unknown_keys(tags) := text.listed(keys) if {
	keys := [key | some key, _ in _required; _is_unknown(tags, key)]
	count(keys) > 0
}

_is_unknown(tags, key) if {
	not tags.complete
	_found(tags, key) == set()
}

_is_unknown(tags, key) if {
	count(_required[key]) > 0
	null in _found(tags, key)
}

_wanted(key) := sprintf("%s to one of: %s", [key, concat(", ", _required[key])]) if count(_required[key]) > 0

else := key
