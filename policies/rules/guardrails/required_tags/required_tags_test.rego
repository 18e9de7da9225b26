package rules.required_tags_test

import data.rules.required_tags as rule
import data.testing.given
import data.testing.seen

test_missing_key_fails if {
	got := rule.findings with input as _plan(["owner"], {"Owner": "a"}, {})
	seen.verdicts(got) == [["fail", "aws_sqs_queue.jobs"]]
}

test_blank_value_fails if {
	got := rule.findings with input as _plan(["owner"], {"owner": " "}, {})
	seen.verdicts(got) == [["fail", "aws_sqs_queue.jobs"]]
}

test_value_outside_the_list_fails if {
	got := rule.findings with input as _plan({"env": ["prod"]}, {"env": "Prod"}, {})
	seen.verdicts(got) == [["fail", "aws_sqs_queue.jobs"]]
}

test_allowed_values_pass if {
	got := rule.findings with input as _plan({"env": ["prod"], "owner": []}, {"env": "prod", "owner": "a"}, {})
	seen.verdicts(got) == []
}

test_azure_ignores_the_case_of_keys if {
	got := rule.findings with input as _plan(["owner"], {"Owner": "a"}, {"cloud": "azurerm"})
	seen.verdicts(got) == []
}

test_unknown_value_passes_if_any_will_do if {
	got := rule.findings with input as _plan(["owner"], {"owner": null}, {})
	seen.verdicts(got) == []
}

test_unknown_value_is_unchecked_against_a_list if {
	got := rule.findings with input as _plan({"env": ["prod"]}, {"env": null}, {})
	seen.verdicts(got) == [["unknown", "aws_sqs_queue.jobs"]]
}

test_unknown_keys_are_unchecked if {
	got := rule.findings with input as _plan(["owner"], {}, {"tags": {"complete": false}})
	seen.verdicts(got) == [["unknown", "aws_sqs_queue.jobs"]]
}

test_type_without_tags_passes if {
	got := rule.findings with input as _plan(["owner"], {}, {"tags": null})
	seen.verdicts(got) == []
}

test_deleting_passes if {
	got := rule.findings with input as _plan(["owner"], {}, {"action": "delete"})
	seen.verdicts(got) == []
}

test_unusable_parameter_fails if {
	every value in [null, "owner", [], {}, [1], {"env": "prod"}, {"env": null}] {
		got := rule.findings with input as _plan(value, {}, {})
		seen.verdicts(got) == [["fail"]]
	}
}

_plan(tags, values, fields) := given.configured(given.plan([queue], []), "required_tags", {"tags": tags}) if {
	known := {"attribute": "tags", "values": values, "complete": true, "doubt": "they are not known"}
	queue := given.queue("jobs", object.union({"tags": known}, fields))
}
