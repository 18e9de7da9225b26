package rules.provider_default_fallback_test

import data.rules.provider_default_fallback as rule
import data.testing.given
import data.testing.seen

test_resources_on_an_undeclared_default_are_one_finding if {
	resources := [given.queue("a", {}), given.queue("b", {}), given.queue("c", {"provider": "provider.aws.west"})]
	got := rule.findings with input as given.plan(resources, [_implicit, _west, given.alias("east", {})])
	got == {{
		"status": "fail",
		"addresses": ["aws_sqs_queue.a", "aws_sqs_queue.b"],
		"message": concat(" ", [
			"Only aliased aws providers are declared, so the environment decides the region and account of",
			"aws_sqs_queue.a and aws_sqs_queue.b.",
		]),
		"fix": `Choose among aws.east and aws.west, or declare the default on purpose with provider "aws" {}.`,
		"remedies": [{
			"need": "provider",
			"addresses": ["aws_sqs_queue.a", "aws_sqs_queue.b"],
			"values": ["provider.aws.east", "provider.aws.west"],
		}],
		"show": ["region"],
	}}
}

test_passes[name] if {
	some name, configurations in {
		"default is declared": [given.provider({}), _west],
		"no alias": [_implicit],
		"alias of another provider": [_implicit, given.alias("west", {"name": "google"})],
		"alias in another module": [_implicit, given.alias("west", {"module": "module.other"})],
	}
	rule.findings == set() with input as given.plan([given.queue("a", {})], configurations)
}

test_resource_being_destroyed_passes if {
	rule.findings == set() with input as given.plan([given.queue("a", {"action": "delete"})], [_implicit, _west])
}

test_default_that_may_be_an_empty_block_is_unchecked if {
	got := rule.findings with input as given.plan([given.queue("a", {})], [given.provider({"declared": null}), _west])
	seen.verdicts(got) == [["unknown", "provider.aws"]]
}

_implicit := given.provider({"declared": false})

_west := given.alias("west", {})

test_global_resource_passes_only_if_every_alias_is_in_its_account if {
	role := given.queue("role", {"regional": false, "region": null})
	rule.findings == set() with input as given.plan([role], [_implicit, _west])

	partner := given.alias("partner", {"account_key": "222222222222"})
	count(rule.findings) == 1 with input as given.plan([role], [_implicit, _west, partner])
}

test_lookup_fails_only_if_its_answer_can_differ if {
	plan := given.plan([], [_implicit, _west])
	partition := {"data_sources": [given.queue("here", {"type": "aws_partition"})]}
	rule.findings == set() with input as object.union(plan, partition)

	image := {"data_sources": [given.queue("base", {"type": "aws_ami"})]}
	count(rule.findings) == 1 with input as object.union(plan, image)
}
