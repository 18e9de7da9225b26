# The functions that a three-valued twin calls in place of Rego's own operations.
#
# An unknown is a marker in a string: MARK kind:ids MARK. The ids name the holes in the input that it depends on.
#   u       any value
#   m       any value, or none at all. In a collection, any number of members
#   t, n    text, which for n is not empty. With known text around it, any marker stands for text
#   digits  a count of at least that many
# Doubts are sets of ids. An outcome is [value, doubts]: what a body gives if its doubts turn out in its favour.
package runtime

_mark := input.mark

# The key under which an object keeps the entries that it may have.
_more := sprintf("more%s", [substring(_mark, 1, -1)])

# Markers

_marker(kind, ids) := sprintf("%s%v:%s%s", [_mark, kind, concat(".", ids), _mark])

_ids(value) := {id |
	some position, part in split(json.marshal(value), _mark)
	position % 2 == 1
	some id in split(split(part, ":")[1], ".")
}

_is_marked(value) if {
	is_string(value)
	contains(value, _mark)
}

_is_tainted(value) if _is_marked(value)

_is_tainted(value) if {
	_is_collection(value)
	contains(json.marshal(value), _mark)
}

_is_collection(value) if type_name(value) in {"array", "set", "object"}

_kind(value) := split(parts[1], ":")[0] if {
	_is_marked(value)
	parts := split(value, _mark)
	count(parts) == 3
	parts[0] == ""
	parts[2] == ""
}

_is_any(value) if _kind(value) in {"u", "m"}

_least(value) := to_number(_kind(value)) if regex.match(`^\d+$`, _kind(value))

_is_text(value) if {
	_is_marked(value)
	not _is_any(value)
	not _least(value)
}

_known_text(text) := [part | some position, part in split(text, _mark); position % 2 == 0]

_unknown(causes) := _marker("u", _ids(causes))

_maybe(value) := _ids(value) if _kind(value) == "m"

else := set()

# Bodies and rules

_test(value) := _ids(value) if _is_any(value)

else := set() if value != false

_negated(outcomes) := union(outcomes) if not set() in outcomes

_certain(outcomes) := {outcome[0] | some outcome in outcomes; count(outcome[1]) == 0}

_doubts(outcomes) := union({outcome[1] | some outcome in outcomes})

_uncertain(outcomes) := {_marker("m", outcome[1]) | some outcome in outcomes; count(outcome[1]) > 0}

# Two certain values are a conflict, as in the policy itself.
_settled(outcomes) := value if {
	some value in _certain(outcomes)
	not _is_any(value)
} else := _unknown(_certain(outcomes)) if {
	count(_certain(outcomes)) > 0
} else := _marker("m", _doubts(outcomes)) if count(outcomes) > 0

# The outcomes of a branch that is in doubt, or has none, with those of its `else` or default.
_or_else(first, rest) := rest if {
	count(first) == 0
} else := first | rest if {
	count(_certain(rest)) == 0
} else := rest if {
	{outcome[0] | some outcome in first} == _certain(rest)
} else := {[_marker("u", _doubts(first) | _ids(_certain(rest))), set()]}

_set(outcomes) := _certain(outcomes) | _uncertain(outcomes)

_array(outcomes) := [_member_of(outcome) | some outcome in outcomes]

_member_of(outcome) := outcome[0] if count(outcome[1]) == 0

else := _marker("m", outcome[1])

# Each outcome's value is [key, value].
_object(outcomes) := _with_more(known, {id | some outcome in outcomes; some id in _entry_doubts(outcome)}) if {
	known := {outcome[0][0]: outcome[0][1] | some outcome in outcomes; count(_entry_doubts(outcome)) == 0}
}

_entry_doubts(outcome) := outcome[1] | _ids(outcome[0][0]) if _is_marked(outcome[0][0])

else := outcome[1]

_with_more(known, ids) := known if count(ids) == 0

else := object.union(known, {_more: _marker("m", ids)})

# A rule with several keys. Each outcome's value is [keys, value].
_nested(known, outcomes) := known if {
	count(_nested_doubts(outcomes)) == 0
} else := _marker("u", _nested_doubts(outcomes))

_nested_doubts(outcomes) := _doubts(outcomes) | _ids([key |
	some outcome in outcomes
	some key in outcome[0][0]
	_is_marked(key)
])

# Each result is [the item's doubts, the doubts of each way in which the body holds].
_every(domain, results) := union({_unless_held(result) | some result in results}) if {
	_is_iterable(domain)
	not [set(), set()] in results
}

_is_iterable(value) if _is_collection(value)

_is_iterable(value) if _is_any(value)

_unless_held(result) := set() if set() in result[1]

else := result[0] | union(result[1])

# Collections

# Each item is [key, value, doubts].
_items(value) := [[maybe, maybe, _ids(value)]] if {
	_is_any(value)
	maybe := _marker("m", _ids(value))
} else := [_item(key, item) | some key, item in value]

_item(key, item) := [key, item, set()] if {
	count(_maybe(item)) == 0
} else := [key, item, _ids(item)] if {
	is_string(key)
	not _is_marked(key)
	key != _more
} else := [item, item, _ids(item)]

_unsure_members(items) := [item | some item in items; _kind(item) == "m"]

_get(holder, key) := holder[key] if {
	is_object(holder)
} else := _looked_up(holder, key)

_looked_up(holder, key) := _marker("m", _ids([holder, key])) if {
	_is_any(holder)
} else := _member_if(_internal_member_2(key, holder), key) if {
	is_set(holder)
} else := _marker("m", _ids([key, [other | some other, _ in holder]])) if {
	_is_marked(key)
	some other, _ in holder
	_equal(key, other) != false
} else := holder[_more] if {
	is_object(holder)
} else := _marker("m", _ids(_unsure_members(holder))) if {
	is_array(holder)
	is_number(key)
	count(_unsure_members(array.slice(holder, 0, key + 1))) > 0
} else := holder[key] if is_array(holder)

_member_if(true, key) := key

_member_if(answer, _) := _marker("m", _ids(answer)) if _is_marked(answer)

# The doubts of a pattern such as [a, b].
_shaped(value, kind, size) := _ids(value) if {
	_is_any(value)
} else := _test(_equal(_count(value), size)) if type_name(value) == kind

_count(value) := _marker(0, _ids(value)) if {
	_is_any(value)
} else := _marker(count(concat("", _known_text(value))), _ids(value)) if {
	_is_marked(value)
} else := _marker(count(value) - count(unsure), _ids(unsure)) if {
	unsure := _uncounted(value)
	count(unsure) > 0
} else := count(value)

# Two unknown members of a set may turn out to be one.
_uncounted(value) := [item | some item in value; _is_tainted(item)] if {
	is_set(value)
	count(value) > 1
	not _has_telling_key(value)
} else := _unsure_members(value)

# As resources are told apart by their addresses.
_has_telling_key(items) if {
	some key, _ in max(items)
	count({item[key] | some item in items; not _is_tainted(item[key])}) == count(items)
}

_internal_member_2(value, items) if {
	not _is_marked(value)
	value in items
} else := _any_of({_is_item(value, item) | some item in _suspects(value, items)})

_suspects(value, items) := _items(items) if {
	_is_tainted(value)
} else := _tainted_items(items)

_tainted_items(items) := [item | some item in _items(items); _is_tainted(item[1])]

_is_item(value, item) := _equal(value, item[1])

_any_of(answers) if {
	true in answers
} else := false if {
	count(answers - {false}) == 0
} else := _unknown(answers)

_minus(one, other) := _kept(one, other, false) if {
	is_set(one)
	is_set(other)
	_is_tainted([one, other])
} else := _unknown([one, other]) if {
	_is_tainted([one, other])
} else := one - other

_and(one, other) := _kept(one, other, true) if {
	_is_tainted([one, other])
} else := one & other

_kept(one, other, wanted) := _set({[item[1], item[2] | doubts] |
	some item in _items(one)
	doubts := _test(_equal(_internal_member_2(item[1], other), wanted))
})

_object_keys(value) := {item[0] | some item in _items(value)} if {
	_is_any(value)
} else := {item[0] | some item in _items(value)} if {
	is_object(value)
} else := object.keys(value)

_object_get(holder, key, fallback) := _unknown([holder, key]) if {
	_is_any(holder)
} else := _at_path(holder, key, fallback) if {
	is_array(key)
} else := _defined(_get(holder, key)) if {
	is_object(holder)
} else := object.get(holder, key, fallback)

_at_path(holder, path, fallback) := _unknown(obstacles) if {
	obstacles := [found |
		some depth, key in path
		found := _get(_above(holder, array.slice(path, 0, depth)), key)
		_kind(found) == "m"
	]
	count(obstacles) > 0
} else := object.get(holder, path, fallback)

_above(holder, path) := holder if count(path) == 0

else := object.get(holder, path, null)

_defined(value) := _unknown(value) if _kind(value) == "m"

else := value

# Each item is [[path, value], doubts].
_walk(value) := [[[path, node], _maybe(node)] | walk(value, [path, node])]

_walk_into_unknowns(value) := array.concat(_walk(value), [[[maybe, maybe], _ids(node)] |
	walk(value, [_, node])
	_is_any(node)
	maybe := _marker("m", _ids(node))
])

# Comparisons

_equal(one, other) := one == other if {
	not _is_tainted(one)
	not _is_tainted(other)
} else := false if {
	_differ(one, other)
} else := false if {
	_differ(other, one)
} else if {
	is_object(one)
	one == other
} else := _unknown([one, other])

_differ(one, other) if _least(one) > _number(other)

_differ(one, other) if {
	_is_text(one)
	not is_string(other)
}

_differ(one, other) if {
	_is_text(one)
	is_string(other)
	not _is_marked(other)
	not glob.match(_as_glob(one), null, other)
}

_differ(one, other) if {
	_is_collection(one)
	not _is_any(other)
	type_name(one) != type_name(other)
}

_differ(one, other) if {
	_is_collection(one)
	_is_collection(other)
	_gt(_count(one), _count(other)) == true
}

_differ(one, other) if {
	type_name(one) in {"array", "object"}
	type_name(one) == type_name(other)
	count(_unsure_members(one)) + count(_unsure_members(other)) == 0
	some key, item in one
	not _is_tainted(item)
	not _is_tainted(other[key])
	item != other[key]
}

_number(value) := value if is_number(value)

_as_glob(text) := concat("", [_glob_part(position, part) | some position, part in split(text, _mark)])

_glob_part(position, part) := glob.quote_meta(part) if {
	position % 2 == 0
} else := "?*" if {
	startswith(part, "n:")
} else := "*"

_not(answer) := answer == false if is_boolean(answer)

else := answer

_neq(one, other) := _not(_equal(one, other))

_gt(one, other) if {
	_least(one) > _number(other)
} else := false if {
	_number(one) <= _least(other)
} else := _unknown([one, other]) if {
	_is_tainted([one, other])
} else := one > other

_lt(one, other) := _gt(other, one)

_gte(one, other) := _not(_gt(other, one))

_lte(one, other) := _not(_gt(one, other))

_type_name(value) := _unknown(value) if {
	_is_any(value)
} else := "number" if {
	_least(value)
} else := type_name(value)

_is_type(value, name) := _equal(_type_name(value), name)

# Text

_startswith(text, prefix) := _begins(_known_text(text)[0], prefix, text) if {
	_is_text(text)
	not _is_marked(prefix)
} else := _unknown([text, prefix]) if {
	_is_tainted([text, prefix])
} else := startswith(text, prefix)

_endswith(text, suffix) := _begins(strings.reverse(parts[count(parts) - 1]), strings.reverse(suffix), text) if {
	_is_text(text)
	not _is_marked(suffix)
	parts := _known_text(text)
} else := _unknown([text, suffix]) if {
	_is_tainted([text, suffix])
} else := endswith(text, suffix)

_begins(known, prefix, text) if {
	startswith(known, prefix)
} else := _unknown(text) if {
	startswith(prefix, known)
} else := false

_contains(text, word) if {
	_is_text(text)
	not _is_marked(word)
	some part in _known_text(text)
	contains(part, word)
} else := _unknown([text, word]) if {
	_is_tainted([text, word])
} else := contains(text, word)

_lower(text) := _marker("t", _ids(text)) if _is_any(text)

else := lower(text)

_sprintf(format, values) := _marker("t", _ids([format, values])) if {
	some argument in [format, values]
	_is_marked(argument)
} else := _as_text(sprintf(format, values))

_concat(separator, items) := _marker("t", _ids([separator, items])) if {
	some argument in [separator, items]
	_is_marked(argument)
} else := _marker("t", _ids([separator, items])) if {
	count(_unsure_members(items)) > 0
} else := _as_text(concat(separator, items))

_as_text(text) := _marker("t", _ids(text)) if _is_any(text)

else := text

# One part of a template string, from the values that its expression has.
_template_part(values) := "<undefined>" if count(values) == 0

else := sprintf("%v", [values[0]])

# A marker that stands outside quotes is put in quotes. Text with other holes in its structure is unknown as a whole.
_json_unmarshal(text) := json.unmarshal(text) if {
	not _is_marked(text)
} else := json.unmarshal(text) if {
	json.is_valid(text)
} else := json.unmarshal(quoted) if {
	bare := sprintf(`([:,\[]\s*)%s[a-z]:([\d.]+)%s(\s*[,}\]])`, [_mark, _mark])
	replacement := sprintf(`${1}"%su:${2}%s"${3}`, [_mark, _mark])
	quoted := regex.replace(regex.replace(text, bare, replacement), bare, replacement)
	json.is_valid(quoted)
} else := _unknown(text)

_json_is_valid(text) := json.is_valid(text) if {
	not _is_marked(text)
} else if {
	not _is_marked(_json_unmarshal(text))
} else := _unknown(text)

# lib.attribute.read says itself that a value is unknown. This covers a rule that takes the value and ignores that.
_attribute_read(result, resource, path) := object.union(result, {"value": _unknown(hole), "values": values}) if {
	result.state == "unknown"
	not _is_tainted(result.values)
	hole := resource.values[regex.split(`[.\[]`, path)[0]]
	_is_tainted(hole)
	values := array.concat(result.values, [_marker("m", _ids(hole))])
} else := result

# What other built-in functions need of their arguments, to be called as they are.

_has_no_marker(arguments) if not _is_tainted(arguments)

_has_known_members(arguments) if {
	_has_known_shape(arguments)
	every argument in arguments {
		count([1 | some item in argument; _is_marked(item)]) == 0
	}
}

# Members are put in order by their first difference, so each must differ from the others before its first marker.
_has_known_order(arguments) if {
	_has_known_members(arguments)
	texts := [split(json.marshal(item), _mark) | some item in arguments[0]]
	count([1 | some at, text in texts; count(text) > 1; _begins_alike(text[0], at, texts)]) == 0
}

# A marker may be of any type, so the quote that opens it is left out.
_begins_alike(start, at, texts) if {
	some position, other in texts
	position != at
	startswith(other[0], trim_suffix(start, "\""))
}

_has_known_shape(arguments) if count([1 | some argument in arguments; _is_marked(argument)]) == 0

_has_known_keys(arguments) if {
	_has_known_shape(arguments)
	_has_no_marker(arguments[1])
	count(_unsure_members(arguments[0])) == 0
}
