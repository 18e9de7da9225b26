package lib.fixes_test

import data.lib.fixes
import data.testing.given

test_move_asks_for_a_provider if fixes.move(given.queue("a", {}), ["x", "y"]) == "Give it a provider in one of x and y"

test_move_on_azure_sets_the_location if fixes.move({"cloud": "azurerm"}, ["westeurope"]) == "Set location to westeurope"

test_move_of_a_resource_with_its_own_region_sets_that if {
	fixes.move(given.queue("a", {"region": "eu-west-1"}), ["us-west-2"]) == "Set its own region to us-west-2"
}

test_binding_in_a_nested_module_points_outward_too if {
	got := fixes.binding(given.queue("a", {"module": "module.a.module.b"}), ["us-west-2"]) with input as _with_alias({})
	contains(got, "or the call of a module around it")
}

test_binding_in_the_root_module_is_an_argument if {
	fixes.binding(given.queue("a", {}), ["us-west-2"]) == "\n\nprovider = aws.west" with input as _with_alias({})
}

test_binding_in_a_child_module_is_a_providers_map if {
	got := fixes.binding(given.queue("a", {"module": "module.app"}), ["us-west-2"]) with input as _with_alias({})
	got == "\n\n# in the module call\nproviders = {\n  aws = aws.west\n}"
}

test_no_binding[name] if {
	some name, [resource, alias] in {
		"alias in another region": [{}, {"region": "eu-west-1"}],
		"alias of another provider": [{}, {"name": "awscc"}],
		"alias inside a module": [{}, {"module": "module.other"}],
		"module has its own provider": [{"provider": "module.app.provider.aws"}, {}],
		"resource has its own region": [{"region": "eu-west-1"}, {}],
		"resource's provider unknown": [{"provider": null}, {}],
	}
	fixes.binding(given.queue("a", resource), ["us-west-2"]) == "" with input as _with_alias(alias)
}

_with_alias(fields) := given.plan([], [
	given.provider({}),
	given.provider({"address": "module.app.provider.aws", "module": "module.app"}),
	given.alias("west", object.union({"region": "us-west-2"}, fields)),
])
