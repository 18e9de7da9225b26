package rules.resource_region_mismatch_test

import data.rules.resource_region_mismatch as rule
import data.testing.given
import data.testing.seen

test_resource_named_for_another_region_fails if {
	got := rule.findings with input as _plan([_queue({})])
	got == {{
		"status": "fail",
		"addresses": ["aws_sqs_queue.jobs"],
		"message": "aws_sqs_queue.jobs lands in us-east-1, but its name says oregon.",
		"fix": "Give it a provider in us-west-2, or correct the name.\n\nprovider = aws.west",
		"show": ["provider", "region"],
	}}
}

test_only_the_first_contradiction_is_reported if {
	agreeing := {"where": "label", "words": "east", "regions": ["us-east-1"]}
	got := rule.findings with input as _plan([_queue({"mentions": [agreeing, _zone, _oregon]})])
	seen.field(got, "message") == ["aws_sqs_queue.jobs lands in us-east-1, but its zone says us-west-2a."]
}

test_passes[name] if {
	some name, fields in {
		"lands where it says": {"region": "us-west-2"},
		"names no place": {"mentions": []},
		"region unknown": {"region": null},
		"being destroyed": {"action": "delete"},
		"must be where it is": {"required": {"region": "us-east-1"}},
	}
	rule.findings == set() with input as _plan([_queue(fields)])
}

test_target_that_a_referrer_pins_passes if {
	tie := given.tie({"address": "aws_sqs_queue.jobs", "required_region": "us-east-1"})
	rule.findings == set() with input as _plan([_queue({}), given.queue("site", {"ties": [tie]})])
}

test_required_region_does_not_excuse_a_zone if {
	got := rule.findings with input as _plan([_queue({"required": {"region": "us-east-1"}, "mentions": [_zone]})])
	seen.verdicts(got) == [["fail", "aws_sqs_queue.jobs"]]
}

test_ignored[parameter] if {
	some parameter, pattern in {"ignore_types": "aws_sqs_*", "ignore_words": "oregon"}
	document := given.configured(_plan([_queue({})]), "resource_region_mismatch", {parameter: [pattern]})
	rule.findings == set() with input as document
}

_oregon := {"where": "name", "words": "oregon", "regions": ["us-west-2"]}

_zone := {"where": "zone", "words": "us-west-2a", "regions": ["us-west-2"]}

_queue(fields) := given.queue("jobs", object.union({"mentions": [_oregon]}, fields))

_plan(resources) := given.plan(resources, [given.provider({}), given.alias("west", {"region": "us-west-2"})])
