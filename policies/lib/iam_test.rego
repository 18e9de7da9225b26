package lib.iam_test

import data.lib.iam

test_one_or_a_list_as_text_or_object_read_alike if {
	one := {"Statement": {"Effect": "Allow", "Action": "s3:*", "Resource": "*", "Principal": {"AWS": "1"}}}
	lists := {"Statement": [{"Effect": "Allow", "Action": ["s3:*"], "Resource": ["*"], "Principal": {"AWS": ["1"]}}]}
	every policy in [one, lists, json.marshal(one), json.marshal(lists)] {
		iam.statements(policy) == [{
			"sid": "",
			"effect": "Allow",
			"actions": ["s3:*"],
			"not_actions": [],
			"resources": ["*"],
			"not_resources": [],
			"principals": [{"type": "AWS", "identifier": "1"}],
			"not_principals": [],
			"conditions": [],
		}]
	}
}

test_negated_forms_and_conditions_are_kept if {
	_read({
		"Sid": "Only",
		"Effect": "Deny",
		"NotAction": "iam:*",
		"NotResource": ["a", "b"],
		"NotPrincipal": "*",
		"Condition": {"Bool": {"aws:SecureTransport": false}},
	}) == {
		"sid": "Only",
		"effect": "Deny",
		"actions": [],
		"not_actions": ["iam:*"],
		"resources": [],
		"not_resources": ["a", "b"],
		"principals": [],
		"not_principals": [{"type": "*", "identifier": "*"}],
		"conditions": [{"test": "Bool", "variable": "aws:SecureTransport", "values": [false]}],
	}
}

test_empty_policy_has_no_statements if {
	every policy in [null, "", "{}", {"Statement": []}] {
		iam.statements(policy) == []
	}
}

test_action_matches_by_wildcard_in_any_case if {
	patterns := ["*", "S3:*", "s3:get?bject", "s3:GetObject", "s3:Get", "s3:Put*", "s3.GetObject"]
	matching := [each | some each in patterns; iam.allows(_read({"Effect": "Allow", "Action": each}), "s3:GetObject")]
	matching == ["*", "S3:*", "s3:get?bject", "s3:GetObject"]
}

test_not_action_allows_all_else if {
	statement := _read({"Effect": "Allow", "NotAction": "iam:*"})
	iam.allows(statement, "s3:GetObject")
	not iam.allows(statement, "iam:CreateUser")
}

test_deny_allows_nothing if {
	statement := _read({"Effect": "Deny", "Action": "*", "Principal": "*"})
	not iam.allows(statement, "s3:GetObject")
	not iam.allows_anyone(statement)
}

test_resource_matches_by_wildcard_in_its_own_case if {
	statement := _read({"Resource": "arn:aws:s3:::logs/${aws:username}/*"})
	iam.applies_to(statement, "arn:aws:s3:::logs/${aws:username}/a")
	not iam.applies_to(statement, "arn:aws:s3:::Logs/${aws:username}/a")
	not iam.applies_to(statement, "*")
	iam.applies_to(_read({"NotResource": "arn:aws:s3:::logs"}), "arn:aws:s3:::keys")
}

test_anyone_is_a_wildcard_or_an_exception if {
	not iam.allows_anyone(_read({"Effect": "Allow", "Principal": {"Service": "sns.amazonaws.com"}}))
	every who in [{"Principal": "*"}, {"Principal": {"AWS": ["1", "*"]}}, {"NotPrincipal": {"AWS": "1"}}] {
		iam.allows_anyone(_read(object.union({"Effect": "Allow"}, who)))
	}
}

_read(statement) := iam.statements({"Statement": statement})[0]
