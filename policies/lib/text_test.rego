package lib.text_test

import data.lib.text

test_listed[want] if {
	some want, items in {
		"nothing": [],
		"a": ["a", "a"],
		"a and b": {"b", "a"},
		"a, b, c and d": ["d", "c", "b", "a"],
		"a, b, c and 2 more": ["a", "b", "c", "d", "e"],
	}
	text.listed(items) == want
}

test_quoted_text_is_a_literal_in_hcl if text.quoted("a\"\n${b}%{c}") == `"a\"\n$${b}%%{c}"`

test_account_is_in_the_clouds_word if {
	[text.account(cloud) | some cloud in ["aws", "azurerm", "google"]] == ["account", "subscription", "project"]
}
