# METADATA
# description: Wording for messages.
package lib.text

# METADATA
# description: The items in order, as "a, b and c". Past four, the rest are counted.
listed(items) := _listed(sort({item | some item in items}))

_listed([]) := "nothing"

_listed([only]) := only

_listed(items) := sprintf("%s and %s", [concat(", ", array.slice(items, 0, last)), items[last]]) if {
	count(items) in {2, 3, 4}
	last := count(items) - 1
}

_listed(items) := sprintf("%s and %d more", [concat(", ", array.slice(items, 0, 3)), count(items) - 3]) if {
	count(items) > 4
}

# METADATA
# description: The text as an HCL string.
quoted(value) := strings.replace_n({"${": "$${", "%{": "%%{"}, sprintf("%q", [value]))

# METADATA
# description: The provider's word for an account, such as subscription or cluster.
account(cloud) := object.get({"azurerm": "subscription", "google": "project"}, cloud, target(cloud))

# METADATA
# description: The word that the provider declares for what it points at, such as cluster. Otherwise "account".
target(cloud) := object.get(_declared_words, cloud, "account")

_declared_words[provider.cloud] := provider.account_word if {
	some provider in input.providers
	is_string(provider.account_word)
}
