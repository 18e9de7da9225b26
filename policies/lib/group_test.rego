package lib.group_test

import data.lib.group

test_values_gather_under_their_keys if {
	got := group.by_key([["b", 1], [["a"], 2], ["b", 3], ["b", 1], [null, 4]])
	got == {"b": {1, 3}, ["a"]: {2}, null: {4}}
}

test_no_pairs_make_no_groups if group.by_key([]) == {}
