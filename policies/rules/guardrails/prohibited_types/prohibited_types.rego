# METADATA
# title: Prohibited resources, data sources and provisioners are not used
# custom:
#   level: "off"
#   on_unknown: fail
#   judges_each_alone: true
package rules.prohibited_types

import data.lib.finding
import data.lib.guardrail
import data.lib.inventory

findings contains guardrail.misconfigured(problem, `resources = ["aws_iam_user"], provisioners = ["*-exec"]`) if {
	not _prohibited
	problem := "prohibited_types needs resources, data_sources or provisioners, each a list of strings"
}

findings contains _failure(resource, "resource", resource.type) if {
	some resource in inventory.resources
	resource.type in _prohibited_in_use
}

findings contains _failure(source, "data source", source.type) if {
	some source in input.data_sources
	guardrail.matches(_prohibited["data source"], source.type)
}

findings contains _failure(resource, "provisioner", provisioner.type) if {
	some resource in inventory.resources
	some provisioner in resource.provisioners
	guardrail.matches(_prohibited.provisioner, provisioner.type)
}

findings contains entry if {
	count(_prohibited.provisioner) > 0
	some entry in guardrail.missing_code
}

_prohibited := given if {
	given := {
		"resource": inventory.parameter("prohibited_types", "resources", []),
		"data source": inventory.parameter("prohibited_types", "data_sources", []),
		"provisioner": inventory.parameter("prohibited_types", "provisioners", []),
	}
	every patterns in given {
		guardrail.is_list(patterns)
	}
	some filled in given
	count(filled) > 0
}

# A plan has many resources and few types, so each type is matched once.
_prohibited_in_use contains type if {
	some type in {resource.type | some resource in inventory.resources}
	guardrail.matches(_prohibited.resource, type)
}

_failure(subject, kind, type) := finding.fail_with(
	subject,
	sprintf("%s uses the %s type %s, which is prohibited.", [subject.address, kind, type]),
	{
		"because": [sprintf("prohibited %ss: %s", [kind, concat(", ", _prohibited[kind])])],
		"fix": sprintf("Remove the %s.", [kind]),
		"key": type,
	},
)
