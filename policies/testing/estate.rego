# METADATA
# description: Builds `input.estate` for the tests of the rules that look at other workspaces.
package testing.estate

# METADATA
# description: The input with holders of the name of aws_sqs_queue.jobs. Each takes the fields that differ.
with_holders(document, holders) := object.union(document, {"estate": {"holders": {"aws_sqs_queue.jobs": filled}}}) if {
	filled := [object.union(_holder, fields) | some fields in holders]
}

_holder := {
	"workspace": "billing",
	"run_id": "run-1",
	"address": "aws_sqs_queue.theirs",
	"state": "held",
	"lapsed": false,
	"region": "us-east-1",
	"other_region": false,
	"unknown": [],
	"shared_by_design": false,
}
