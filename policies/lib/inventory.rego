# METADATA
# description: Views of the input that most rules start from.
package lib.inventory

# METADATA
# description: The resources that Terraform manages after the apply, changed or not.
resources := [resource |
	some resource in input.resources
	not resource.action in {"delete", "forget"}
]

# METADATA
# description: Those of them that live in a region. `region` is null where it is not known.
regional := [resource |
	some resource in resources
	resource.regional
]

# METADATA
# description: Provider configurations by address.
providers[provider.address] := provider if some provider in input.providers

# METADATA
# description: A rule's parameter from policysvc.hcl, or the fallback.
parameter(rule, name, fallback) := object.get(input, ["parameters", rule, name], fallback)

# METADATA
# description: A pattern in the rule's parameter matches the value. Only `*` is special.
ignores(rule, name, value) if {
	is_string(value)
	some pattern in parameter(rule, name, [])
	glob.match(concat("*", [glob.quote_meta(part) | some part in split(pattern, "*")]), null, value)
}
