package rules.allowed_regions_test

import data.rules.allowed_regions as rule

test_other_region_fails if {
	got := rule.findings with input as _queue_in("us-west-2")

	{finding.message | some finding in got} == {"aws_sqs_queue.jobs lands in us-west-2, which is not allowed."}
}

test_allowed_region_passes if {
	rule.findings == set() with input as _queue_in("eu-central-1")
}

test_unknown_region_is_reported if {
	got := rule.findings with input as _queue_in(null)

	[finding.status | some finding in got] == ["unknown"]
}

_queue_in(region) := {
	"parameters": {"allowed_regions": {"regions": ["eu-central-1"]}},
	"resources": [{"address": "aws_sqs_queue.jobs", "action": "create", "regional": true, "region": region}],
}
