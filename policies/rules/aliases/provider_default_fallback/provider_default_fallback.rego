# METADATA
# title: No resource falls to an undeclared default provider
# custom:
#   level: soft-mandatory
#   narrow_to:
#     traits: [on_implied_provider]
#   drawn_as: route
package rules.provider_default_fallback

import data.lib.advice
import data.lib.finding
import data.lib.group
import data.lib.inventory
import data.lib.remedy
import data.lib.text

findings contains finding.fail_with(resources, message, details) if {
	some address, resources in _on_default
	provider := inventory.providers[address]
	_is_unmeant(provider)

	aliases := {alias | some resource in resources; some alias in _aliases[[provider.name, _place(resource)]]}
	message := sprintf(
		"Only aliased %s providers are declared, so the environment decides the region and account of %s.",
		[provider.name, text.listed([resource.address | some resource in resources])],
	)
	fix := sprintf(
		"Choose among %s, or declare the default on purpose with provider %q {}.",
		[text.listed([_reference(alias) | some alias in aliases]), provider.name],
	)
	remedies := [remedy.through(resources, {alias.address | some alias in aliases})]
	details := {"fix": fix, "remedies": remedies, "show": ["region"]}
}

findings contains finding.fail_with(addresses, message, {"fix": fix, "show": ["account"]}) if {
	some [name, twin], addresses in _beside_twin

	message := sprintf(
		"Only %s is configured, and not %s, so the environment decides the project of %s.",
		[twin, name, text.listed(addresses)],
	)
	fix := sprintf("Add a provider %q block with the same settings as %s.", [name, twin])
}

findings contains finding.fail_with(addresses, message, {"fix": fix, "show": ["account"]}) if {
	some [provider, twin], addresses in _beside_namesake

	message := sprintf(
		"%s configures %s, but %s is another provider, so the environment decides the %s of %s.",
		[twin.address, _short(twin.source), _short(provider.source), text.account(provider.cloud), text.listed(addresses)],
	)
	fix := sprintf(
		"In required_providers of each module that uses it, write %s = { source = %s }.",
		[provider.name, text.quoted(_short(twin.source))],
	)
}

findings contains finding.unknown(address, reason) if {
	some address, _ in _on_default
	inventory.providers[address].declared == null
	not _is_unmeant(inventory.providers[address])

	reason := concat(" ", [
		"resources use the default provider beside aliases, and a plan does not show whether an empty block",
		"declares it;",
		advice.settled_by_source,
	])
}

_is_unmeant(provider) if provider.declared == false

# A plan does not show an empty block. But nobody declares one only to read from a region where no alias works.
_is_unmeant(provider) if {
	provider.declared == null
	provider.region != null
	not provider.address in {resource.provider | some resource in inventory.resources}
	every alias in _aliases[[provider.name, ""]] {
		not alias.region in {null, provider.region}
	}
}

_on_default := group.by_key([[provider.address, {"address": resource.address, "module": resource.module}] |
	some provider in input.providers
	provider.declared != true
	provider.used != false
	some resource in _users(provider)
	aliases := _aliases[[provider.name, _place(resource)]]
	not _lands_alike(resource, provider, aliases)
])

# What has no region is the same through any configuration that works in the same account.
_lands_alike(resource, provider, aliases) if {
	resource.regional == false
	every alias in aliases { alias.account_key == provider.account_key }
}

_users(provider) := array.concat(
	[resource | some resource in _planned; resource.provider == provider.address],
	[block | some block in provider.other_blocks],
)

_planned := array.concat(inventory.resources, [source | some source in input.data_sources; _asks_the_cloud(source)])

_asks_the_cloud(source) if not source.type in _same_through_any_provider

# The provider works these out alone, or reads them from a list that is the same for everyone.
_same_through_any_provider := {
	"aws_arn", "aws_billing_service_account", "aws_cloudfront_log_delivery_canonical_user_id",
	"aws_iam_policy_document", "aws_ip_ranges", "aws_partition", "aws_service_principal",
	"google_iam_policy", "google_netblock_ip_ranges",
}

# google and google-beta share a cloud, but neither's block configures the other.
_beside_twin[[provider.name, twin.name]] contains resource.address if {
	some provider in input.providers
	provider.declared == false
	some twin in input.providers
	[twin.cloud, twin.module, twin.alias, twin.declared] == [provider.cloud, "", null, true]
	twin.source != provider.source
	twin.name != provider.name
	twin.account != null
	some resource in _planned
	resource.provider == provider.address
	resource.takes_provider_account
	resource.account != twin.account
	not _aliases[[provider.name, _place(resource)]]
}

# A module that names no source gets hashicorp's provider of that name, which the root's block does not configure.
_beside_namesake[[provider, twin]] contains resource.address if {
	some provider in input.providers
	provider.declared == false
	some twin in input.providers
	[twin.name, twin.module, twin.alias, twin.has_settings] == [provider.name, "", null, true]
	twin.source != provider.source
	some resource in _planned
	resource.provider == provider.address
	not _aliases[[provider.name, _place(resource)]]
}

_short(source) := regex.replace(source, `^registry\.(terraform\.io|opentofu\.org)/`, "")

_aliases[[provider.name, provider.module]] contains provider if {
	some provider in input.providers
	provider.alias != null
}

# An alias in some other module says nothing of what this resource's author meant.
_place(resource) := resource.module if {
	some key, _ in _aliases
	key[1] == resource.module
} else := ""

_reference(provider) := concat(".", [provider.name, provider.alias])
