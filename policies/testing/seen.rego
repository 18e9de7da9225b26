# METADATA
# description: Views of a whole set of findings, for tests that are about one part of each. An extra finding shows.
package testing.seen

# METADATA
# description: Each finding's status, followed by its addresses.
verdicts(findings) := sort([array.concat([each.status], each.addresses) | some each in findings])

# METADATA
# description: One field of each finding.
field(findings, name) := sort([object.get(each, name, null) | some each in findings])
