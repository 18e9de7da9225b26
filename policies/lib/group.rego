# METADATA
# description: Grouping that stays quick on large plans, which a rule of the form `x[key] contains value` does not.
package lib.group

# METADATA
# description: From an array of [key, value] pairs, an object with the set of values of each key.
by_key(pairs) := {sorted[start][0]: values |
	sorted := sort(pairs)
	starts := array.concat([0], [(i + 1) | some i, pair in sorted; pair[0] != sorted[i + 1][0]])
	ends := array.concat(array.slice(starts, 1, count(starts)), [count(sorted)])
	some n, start in starts
	values := {pair[1] | some pair in array.slice(sorted, start, ends[n])}
}
