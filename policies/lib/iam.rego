# METADATA
# description: Reads the statements of an AWS IAM policy, however it is written.
package lib.iam

# METADATA
# description: |
#   The statements of a policy, which is JSON text or an object. A policy that is null or "" has none.
#   Each has sid, effect, and these arrays, which are empty if it lacks them: actions, not_actions, resources,
#   not_resources, principals and not_principals (of {type, identifier}), and conditions (of {test, variable, values}).
statements(policy) := [_statement(each) | some each in _list(object.get(_document(policy), "Statement", null))]

# METADATA
# description: The statement allows this action, by name or wildcard, or by leaving it out of NotAction.
allows(statement, action) if {
	statement.effect == "Allow"
	_covers(_lowered(statement.actions), _lowered(statement.not_actions), lower(action))
}

# METADATA
# description: The statement is about this ARN, by name or wildcard, or by leaving it out of NotResource.
applies_to(statement, arn) if _covers(statement.resources, statement.not_resources, arn)

# METADATA
# scope: document
# description: The statement allows every principal, or all but some. Its conditions may still narrow that.
allows_anyone(statement) if {
	statement.effect == "Allow"
	some principal in statement.principals
	principal.identifier == "*"
}

allows_anyone(statement) if {
	statement.effect == "Allow"
	count(statement.not_principals) > 0
}

_document(policy) := {} if {
	policy in {null, ""}
} else := json.unmarshal(policy) if {
	is_string(policy)
} else := policy

_statement(written) := {
	"sid": object.get(written, "Sid", ""),
	"effect": object.get(written, "Effect", ""),
	"actions": _list(object.get(written, "Action", null)),
	"not_actions": _list(object.get(written, "NotAction", null)),
	"resources": _list(object.get(written, "Resource", null)),
	"not_resources": _list(object.get(written, "NotResource", null)),
	"principals": _principals(object.get(written, "Principal", null)),
	"not_principals": _principals(object.get(written, "NotPrincipal", null)),
	"conditions": _conditions(object.get(written, "Condition", null)),
}

_list(value) := value if {
	is_array(value)
} else := [] if {
	value == null
} else := [value]

_principals(written) := [{"type": type, "identifier": identifier} |
	some type, identifiers in written
	some identifier in _list(identifiers)
] if {
	is_object(written)
} else := [{"type": "*", "identifier": identifier} | some identifier in _list(written)]

_conditions(written) := [{"test": test, "variable": variable, "values": _list(values)} |
	some test, variables in written
	some variable, values in variables
]

_lowered(texts) := [lower(text) | some text in texts]

_covers(patterns, _, text) if _any_matches(patterns, text)

_covers(_, exceptions, text) if {
	count(exceptions) > 0
	not _any_matches(exceptions, text)
}

_any_matches(patterns, text) if {
	some pattern in patterns
	not _is_arn_beside_other(pattern, text)
	literal := regex.replace(pattern, `[\\.+^$|(){}\[\]]`, `\$0`)
	regex.match(sprintf("^%s$", [replace(replace(literal, "?", "."), "*", ".*")]), text)
}

# This settles `applies_to(statement, "*")` for an ARN of which only the start is known.
_is_arn_beside_other(pattern, text) if {
	startswith(pattern, "arn:")
	not startswith(text, "arn:")
}
