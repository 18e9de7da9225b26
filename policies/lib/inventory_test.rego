package lib.inventory_test

import data.lib.inventory
import data.testing.given

test_resources_are_those_that_remain if {
	queues := [given.queue(action, {"action": action}) | some action in ["no-op", "delete", "forget", "replace"]]
	inventory.resources == [queues[0], queues[3]] with input as given.plan(queues, [])
}

test_regional_keeps_unknown_regions_and_drops_global_resources if {
	unknown := given.queue("a", {"region": null})
	inventory.regional == [unknown] with input as given.plan([unknown, given.queue("b", {"regional": false})], [])
}

test_providers_are_found_by_address if {
	west := given.alias("west", {})
	inventory.providers == {"provider.aws.west": west} with input as given.plan([], [west])
}

test_parameter_falls_back_only_when_unset if {
	inventory.parameter("r", "p", 1) == 1 with input as given.plan([], [])
	inventory.parameter("r", "p", 1) == false with input as given.configured({}, "r", {"p": false})
}

test_ignores_matches[pattern] if {
	some pattern, value in {"a": "a", "*": "a.b/c", "a*c": "a.b.c", "a[0]": "a[0]", "{a,b}": "{a,b}"}
	inventory.ignores("r", "p", value) with input as given.configured({}, "r", {"p": [pattern]})
}

test_ignores_does_not_match[pattern] if {
	some pattern, value in {"a": "ab", "a?": "ab", "a[0]": "a0", "{a,b}": "a", "*": null}
	not inventory.ignores("r", "p", value) with input as given.configured({}, "r", {"p": [pattern]})
}
