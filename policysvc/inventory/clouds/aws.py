"""AWS. A resource lands in its provider's region, unless it sets its own, as it can since provider 6."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from policysvc.inventory.clouds.base import Cloud, Identifier, PlacementContext, Tagging, from_variables
from policysvc.inventory.clouds.facts import CloudFacts
from policysvc.inventory.model import Fact, Resource
from policysvc.providers.partitions import COMMERCIAL, partition_of
from policysvc.terraform.plan.expressions import follow
from policysvc.terraform.plan.model import Json

_ARN = re.compile(r"arn:aws[a-z-]*:(?P<service>[a-z0-9-]+):(?P<region>[a-z0-9-]*):(?P<account>\d{12})?")
_ACCOUNT_OR_ROLE = re.compile(r"(?:arn:aws[a-z-]*:iam::)?(\d{12})(?::.*)?")
_ARN_OR_ACCOUNT = re.compile(r"arn:aws.*|\d{12}")
_ZONE = re.compile(r"([a-z]{2,4}(?:-[a-z]+)+-\d+)(?:[a-z]|-[a-z0-9-]+)")
_REGION = r"(?P<region>[a-z]{2,4}(?:-[a-z]+)+-\d+)"
_ADDRESSES = (
    ("a service name", "aws_vpc_endpoint_service", re.compile(rf"(?:cn\.)?com\.amazonaws\.(?:vpce\.)?{_REGION}\.")),
    ("an image", "aws_ecr_", re.compile(rf"(?P<account>\d{{12}})\.dkr\.ecr\.{_REGION}\.amazonaws\.")),
    ("a queue's URL", "aws_sqs_", re.compile(rf"https://sqs\.{_REGION}\.amazonaws\.[a-z.]+/(?P<account>\d{{12}})/")),
)
# For services whose types are not named for them.
_TYPE_PREFIXES = {
    "cognito-idp": "aws_cognito_",
    "ec2": "aws_",
    "elasticfilesystem": "aws_efs_",
    "elasticloadbalancing": "aws_lb",
    "events": "aws_cloudwatch_event_",
    "firehose": "aws_kinesis_firehose_",
    "logs": "aws_cloudwatch_log_",
    "network-firewall": "aws_networkfirewall_",
    "rds": "aws_",
    "states": "aws_sfn_",
}
# TFE's dynamic credentials: the switch, and for each phase of a run the variables that may name its role.
_DYNAMIC_CREDENTIALS = "TFC_AWS_PROVIDER_AUTH"
_APPLY_ROLES, _PLAN_ROLES = (
    tuple(f"TFC_{default}AWS_{role}_ROLE_ARN" for default in ("", "DEFAULT_") for role in (phase, "RUN"))
    for phase in ("APPLY", "PLAN")
)
# With several roles, each of its variables ends in a tag, and TFE gives each role's file in this input variable.
_CREDENTIAL_FILES = "tfc_aws_dynamic_credentials"
_TAGGED = tuple(name for name in (_DYNAMIC_CREDENTIALS, *_APPLY_ROLES, *_PLAN_ROLES) if "DEFAULT" not in name)


class Aws(Cloud):
    """The `aws` provider's accounts, ARNs, tags and placement."""

    name = "aws"
    always_has_region = True
    account_arguments = ("assume_role.role_arn", "assume_role_with_web_identity.role_arn", "allowed_account_ids")
    credential_arguments = (
        "profile",
        "access_key",
        "shared_config_files",
        "shared_credentials_files",
        "shared_credentials_file",
    )
    account_hint = "assume_role or allowed_account_ids"
    region_variables = ("AWS_REGION", "AWS_DEFAULT_REGION")
    account_variables = (_DYNAMIC_CREDENTIALS, *_APPLY_ROLES, *_PLAN_ROLES)
    tagged_variables = _TAGGED
    credential_variables = ("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_PROFILE", "AWS_ROLE_ARN")
    account_in_identity = "account_id"
    parents_are_regional = True
    identifier_attribute = "arn"
    identifier_prefixes = ("arn:",)
    marks_of_place = ("arn:", "amazonaws")

    def parse_identifier(self, text: str) -> Identifier | None:
        arn = _ARN.match(text)
        if arn is None:
            return None
        type_prefix = f"aws_{arn['service']}_"
        return Identifier("an ARN", arn["account"], arn["region"] or None, type_prefix, stands_for_name=True)

    def parse_reference(self, text: str) -> Identifier | None:
        if arn := _ARN.match(text):
            type_prefix = _TYPE_PREFIXES.get(arn["service"], f"aws_{arn['service']}_")
            return Identifier("an ARN", arn["account"], arn["region"] or None, type_prefix)
        for noun, type_prefix, pattern in _ADDRESSES:
            if match := pattern.match(text):
                return Identifier(noun, match.groupdict().get("account"), match["region"], type_prefix)
        return None

    def tagging(self, resource: Resource) -> Tagging | None:
        if resource.type == "aws_autoscaling_group":  # default_tags does not reach it
            return Tagging("tags" if resource.values.get("tags") else "tag")
        if not resource.has("tags"):
            return None
        return Tagging("tags", "tags_all", "default_tags.tags") if resource.has("tags_all") else Tagging("tags")

    def is_whole_value(self, text: str) -> bool:
        return bool(_ARN_OR_ACCOUNT.fullmatch(text))

    def account_in_argument(self, text: str) -> str | None:
        match = _ACCOUNT_OR_ROLE.fullmatch(text)
        return match[1] if match else None

    def credentials_tag(self, arguments: Mapping[str, Any], variables: Json) -> str | None:
        if arguments.keys() != {"shared_config_files"}:
            return super().credentials_tag(arguments, variables)
        aliases = follow(variables, (_CREDENTIAL_FILES, "aliases"))
        roles = {"": follow(variables, (_CREDENTIAL_FILES, "default"))} | (aliases if isinstance(aliases, dict) else {})
        files = {tag: file for tag, role in roles.items() if (file := follow(role, ("shared_config_file",)))}
        # Without source, a list of one file looks like the file itself.
        tags = [tag for tag, file in files.items() if arguments["shared_config_files"] in (file, [file])]
        return tags[0] if len(tags) == 1 else None

    def account_in_environment(self, environment: Mapping[str, str], tag: str) -> Fact | None:
        switch, *_ = _with_tag([_DYNAMIC_CREDENTIALS], tag)
        applying = from_variables(environment, _with_tag(_APPLY_ROLES, tag), self.account_in_argument)
        if applying is None or applying.value is None:
            return applying
        planning = from_variables(environment, _with_tag(_PLAN_ROLES, tag), self.account_in_argument)
        if environment.get(switch, "").lower() != "true":
            doubt = f"{switch} is not known to be true"
        elif rival := next((name for name in self.credential_variables if environment.get(name)), None):
            doubt = f"{rival} gives other credentials"
        elif planning and planning.value not in (None, applying.value):
            doubt = "it plans in another account"
        else:
            return applying
        return Fact(None, (f"{applying.evidence[0]}, but {doubt}",))

    def region_of_zone(self, text: str) -> str | None:
        match = _ZONE.fullmatch(text)
        return match[1] if match else None

    def separate_partition(self, region: str) -> str | None:
        partition = partition_of(region)
        return partition.name if partition and partition.name != COMMERCIAL else None

    def region_in_state(self, resource: Resource, change: Json, facts: CloudFacts) -> str | None:
        before = change.get("before")
        if not before or facts.is_regionless(resource.type):
            return None
        region = follow(change, ("before_identity", "region"))
        if not region and not facts.region_argument_means_other(resource.type):
            region = before.get("region")
        if not region and _arn_shows_where_it_lives(resource, before, facts):
            arn = _ARN.match(str(before.get("arn")))
            region = arn["region"] if arn else None
        return region if isinstance(region, str) and region else None

    def place(self, resource: Resource, context: PlacementContext) -> None:
        facts = context.facts
        if facts.is_regionless(resource.type):
            return
        resource.regional = True
        has_argument = "region" in resource.values or "region" in resource.block.expressions
        may_choose = has_argument and not facts.region_argument_means_other(resource.type)
        own = context.own_location(resource, "region") if may_choose else None
        vanished = context.vanished(resource)
        if resource.action == "create" and vanished is None:
            resource.region = own or resource.provider.region
            return

        lives_in = self.region_in_state(resource, vanished or resource.change, facts)
        if own is None and lives_in and resource.action not in ("create", "replace"):
            own = Fact(lives_in, ("its state shows it",))
        resource.region = own or resource.provider.region
        context.note_if_left_behind(resource, lives_in)


def _with_tag(names: Sequence[str], tag: str) -> list[str]:
    return [f"{name}_{tag}" if tag and name in _TAGGED else name for name in names]


def _arn_shows_where_it_lives(resource: Resource, before: Json, facts: CloudFacts) -> bool:
    # Some types take another object's ARN as their `arn`.
    if "arn" in resource.block.expressions or facts.has_foreign_identifier(resource.type):
        return False
    is_own = bool(facts.name_of(resource.type)) or not facts.speaks_of_other_regions(resource.type)
    return is_own and before.get("scope") != "CLOUDFRONT"
