# METADATA
# title: Names follow the convention for their type
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
#   narrow_to:
#     types_in: [patterns]
package rules.naming_convention

import data.lib.finding
import data.lib.guardrail
import data.lib.inventory
import data.lib.regions

findings contains guardrail.misconfigured(problem, _example) if {
	not _given
	problem := "naming_convention needs patterns, a map from one or more types to regular expressions"
}

findings contains guardrail.misconfigured(problem, _example) if {
	some types, _ in _given
	not _expressions[types]
	problem := sprintf(
		"the pattern for %s is not valid RE2, or has a placeholder other than {region} and {region_code}",
		[types],
	)
}

findings contains finding.fail_with(resource, message, details) if {
	some [resource, types] in _judged
	not _doubt(resource, types)
	expression := _filled(_expressions[types], resource)
	not regex.match(_anchored(expression), _name(resource))

	message := sprintf("%s is named \"%s\", which does not match %s.", [resource.address, _name(resource), expression])
	details := {
		"because": [sprintf("the pattern for %s is %s", [types, _expressions[types]])],
		"fix": sprintf("Change its %s to match. Renaming an existing object usually replaces it.", [_attribute(resource)]),
		"key": types,
	}
}

findings contains finding.unknown(resource, _doubt(resource, types)) if some [resource, types] in _judged

_example := `patterns = { "aws_sqs_*" = "acme-[a-z]+-{region_code}" }`

_given := given if {
	given := inventory.parameter("naming_convention", "patterns", null)
	is_object(given)
	count(given) > 0
}

_expressions[types] := expression if {
	some types, expression in _given
	guardrail.is_list([types, expression])
	regex.is_valid(expression)
	not regex.match(`\{[a-z_-]+\}`, regex.replace(expression, `\{region(_code)?\}`, ""))
}

_judged := [[resource, types] |
	some resource in inventory.resources
	some types in _matching[resource.type]
]

# A plan has many resources and few types, so each type is matched once. As a rule with keys, OPA would match it again
# for every resource that has no pattern.
# regal ignore:prefer-set-or-object-rule
_matching := {type: matching |
	some type in {resource.type | some resource in inventory.resources}
	matching := [types | some types, _ in _expressions; guardrail.matches([types], type)]
}

_attribute(resource) := resource.name_attribute if is_string(resource.name_attribute)

else := "name"

_name(resource) := resource.name if is_string(resource.name)

else := resource.values.name if is_string(resource.values.name)

_region(resource) := resource.region if resource.regional

else := resource.provider_region

_codes(resource) := object.get(regions.codes, [resource.cloud, _region(resource)], [])

_filled(expression, resource) := strings.replace_n(
	{
		"{region}": sprintf("%v", [_region(resource)]),
		"{region_code}": sprintf("(%s)", [concat("|", _codes(resource))]),
	},
	expression,
)

_anchored(expression) := expression if regex.match(`^(\(\?i\))?\^|\$$`, expression)

else := sprintf("^(?:%s)$", [expression])

_doubt(resource, types) := "its name is not known until apply; a name from known values would settle it" if {
	not _name(resource)
	resource.name_unknown
} else := "it has no name that policysvc knows of; a row in keys.tsv would settle it" if {
	not _name(resource)
	not contains(types, "*")
} else := "its name is sensitive; nonsensitive() around the name would settle it" if {
	_name(resource) == "(sensitive)"
} else := "its pattern needs a region; a known region, or a pattern without one, would settle it" if {
	is_string(_name(resource))
	contains(_expressions[types], "{region")
	_region(resource) == null
} else := sprintf("%s has no usual code; writing the code out in the pattern would settle it", [_region(resource)]) if {
	is_string(_name(resource))
	contains(_expressions[types], "{region_code}")
	_codes(resource) == []
}
