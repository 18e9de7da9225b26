# METADATA
# title: Providers and remote modules have a bounded version
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
package rules.pinned_versions

import data.lib.advice
import data.lib.finding
import data.lib.group
import data.lib.guardrail
import data.lib.versions

findings contains finding.fail_with(first, message, {"fix": fix}) if {
	some [first, constraints] in _unbounded_providers
	not null in constraints

	message := sprintf("%s has no upper bound on its version, in any module.", [first.address])
	fix := `In required_providers, give it a version such as "~> 5.0", with the major version that you use.`
}

findings contains finding.unknown(first, reason) if {
	some [first, constraints] in _unbounded_providers
	null in constraints
	reason := sprintf("a module may bound its version, which the plan does not show; %s", [advice.settled_by_source])
}

findings contains finding.fail_with(call, message, {"fix": fix}) if {
	some call in input.module_calls
	call.kind == "registry"
	not _bounds_module(call.version_constraint)

	message := sprintf("%s has no upper bound on its version.", [call.address])
	fix := `Give it a version such as "~> 2.1", with the major and minor version that you use.`
}

findings contains finding.fail_with(call, message, {"fix": fix}) if {
	some call in input.module_calls
	_follows_branch(call)

	message := sprintf("%s follows a branch, so its code can change at any time.", [call.address])
	fix := "Point its source at a release tag or a commit, as in ?ref=v1.4.0. Mercurial takes ?rev=."
}

findings contains finding.unknown(call, reason) if {
	some call in input.module_calls
	not call.kind in {"local", "registry"}
	not _follows_branch(call)
	not _names_release(call)
	reason := "its source may or may not be fixed; a version such as v1.4.0, a commit or a checksum in it would settle it"
}

findings contains entry if some entry in guardrail.missing_code

# Terraform applies the constraints of all modules together, so one bound is enough. The outermost module is named.
_unbounded_providers contains [first, constraints] if {
	some needs in group.by_key([[_provider_key(need), need] | some need in input.provider_constraints])
	constraints := {need.version_constraint | some need in needs}
	every constraint in constraints - {null} {
		not _bounds_provider(constraint)
	}
	[_, first] := min({[need.module, need] | some need in needs})
}

_provider_key(need) := need.source if need.source != null

else := need.name

_bounds_provider(constraint) if versions.clauses(constraint)[_].operator in {"", "=", "<", "<=", "~>"}

_bounds_module(constraint) if versions.clauses(constraint)[_].operator in {"", "=", "<", "<="}

# For a module, Terraform lets "~> 2" match 3.0.
_bounds_module(constraint) if {
	some clause in versions.clauses(constraint)
	clause.operator == "~>"
	count(clause.numbers) > 1
}

_follows_branch(call) if {
	call.kind in {"git", "mercurial"}
	regex.match(`^(|main|master|develop|trunk|HEAD|(refs/heads|origin)/.*)$`, call.ref)
}

# A commit, a digest, or a tag such as v1.4.0, vpc-1.4.0 or vpc/v1.4. A branch is often named release/1.4.
_names_release(call) if {
	is_string(call.ref)
	regex.match(`^(sha256:)?[0-9a-f]{7,64}$|^refs/tags/|\d+\.\d+\.\d+|(^|\bv)\d+\.\d+$`, call.ref)
}

_names_release(call) if {
	call.kind in {"http", "s3", "gcs"}
	regex.match(`[^/]/.*\d+\.\d+|[?&](checksum|version)=`, regex.replace(call.source, `^.*?://`, ""))
}
