package lib.finding_test

import data.lib.finding

test_addresses_of_a_subject[name] if {
	some name, [subject, want] in {
		"address": ["a", ["a"]],
		"object": [{"address": "a"}, ["a"]],
		"array keeps its order": [[{"address": "b"}, "a"], ["b", "a"]],
		"set is sorted, without repeats": [{{"address": "b"}, "b", {"address": "a"}}, ["a", "b"]],
		"other shape is kept, to be refused": [{"name": "a"}, [{"name": "a"}]],
	}
	finding.fail(subject, "m") == {"status": "fail", "addresses": want, "message": "m"}
}

test_details_cannot_change_the_status if {
	got := finding.fail_with("a", "m", {"fix": "f", "status": "unknown"})
	got == {"status": "fail", "addresses": ["a"], "message": "m", "fix": "f"}
}

test_unknown_carries_its_reason if {
	finding.unknown("a", "why") == {"status": "unknown", "addresses": ["a"], "message": "why"}
}
