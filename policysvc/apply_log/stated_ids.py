"""Reads the import id of a failed resource out of its error, as far as the error gives it."""

import re
from collections import Counter
from urllib.parse import unquote

from policysvc.apply_log.kinds import without_spaces
from policysvc.inventory.clouds.facts import load_facts
from policysvc.inventory.views.import_ids import PLACEHOLDER, fill, fits, form_of

_AWS_NAME = re.compile(r'creating [A-Z][\w -]{0,80}(?:\([\w ]+\) [A-Z][\w -]{0,80})? \("?([^\s()"]+)"?\):')
_AWS_NAME_IN_ANSWER = re.compile(r"(?:Table already exists|Function already exist): ([\w.-]+)")
_QUOTED_NAME = re.compile(r"""["']([\w./@:-]+)["'] already exists|path is already in use at ([\w./-]+)/""")
_GOOGLE_PATH = re.compile(r"""(?:['"\[]|\b)(projects/[\w.:@%+~/-]+)""")
_BIGQUERY = re.compile(r"Already Exists: (?:Dataset|Table) ([\w.:-]+):(\w+)(?:\.([\w-]+))?,")

_EXISTING = re.compile(r'resourcewiththeID"([^"]+)"alreadyexists', re.IGNORECASE)
_EXISTING_UNWRAPPED = re.compile(r'resource with the ID "([^"]+)" already exists')
_DOCUMENTED_TYPE = re.compile(r'documentationfor"(azurerm_\w+)"')
_PUT = re.compile(r'Put"?https?://[^/"]+(/subscriptions/[^?"]+)\?', re.IGNORECASE)
_QUOTED = re.compile(r'"([^"]*)"')
_LOAD_BALANCER = re.compile(r".*/Microsoft\.Network/loadBalancers/[^/]+", re.IGNORECASE)
# These have no address of their own to PUT to: the provider sends the whole load balancer. The first match counts.
_LOAD_BALANCER_CHILDREN = {
    "natpool": "inboundNatPools",
    "natrule": "inboundNatRules",
    "outboundrule": "outboundRules",
    "backendaddresspool": "backendAddressPools",
    "probe": "probes",
    "rule": "loadBalancingRules",
}
# Their ids are made up by the provider from two others.
_JOINING_TYPES = ("_association", "_attachment", "_connection")


def stated_id(message: str, cause: str, resource_type: str | None) -> str | None:
    if cause == "already_exists" and (existing := existing_id(message)):
        return existing
    form = form_of(resource_type)
    if (resource_type or "azurerm_").startswith("azurerm_") and cause == "lost_response":
        return lost_id(message, resource_type)
    if "googleapi" in message and cause == "already_exists":
        return _google_id(message, form)
    if form and PLACEHOLDER.fullmatch(form) and (resource_type or "").startswith("aws_"):
        return stated_name(message)
    name = load_facts().name_of(resource_type or "")
    is_imported_by_name = name and form == f"{{{name.attribute}}}"
    if is_imported_by_name and cause == "already_exists" and (found := _QUOTED_NAME.search(message)):
        return found[1] or found[2]
    return None


def stated_name(message: str) -> str | None:
    """Return the name in an error of the AWS provider, which writes `creating IAM Role (NAME): ...`."""
    match = _AWS_NAME.search(message) or _AWS_NAME_IN_ANSWER.search(message)
    return match[1] if match else None


def _google_id(message: str, form: str | None) -> str | None:
    paths = [path.rstrip(".") for path in _GOOGLE_PATH.findall(message)]
    if found := _BIGQUERY.search(message):
        paths.append(f"projects/{found[1]}/datasets/{found[2]}" + (f"/tables/{found[3]}" if found[3] else ""))
    # Without a form to hold it against, a path may as well be the parent's or the project's.
    fitting = {path for path in paths if form and "/" in form and fits(form, path)}
    return fitting.pop() if len(fitting) == 1 else None


def documented_type(message: str) -> str | None:
    match = _DOCUMENTED_TYPE.search(without_spaces(message))
    return match[1] if match else None


def existing_id(message: str) -> str | None:
    match = _EXISTING_UNWRAPPED.search(message)
    # A few Azure names hold spaces, but none starts or ends with one, so those come from wrapping.
    if match and not re.search(r"\s/|/\s", match[1]):
        return match[1]
    match = _EXISTING.search(without_spaces(message))
    return match[1] if match else None


def put_path(message: str) -> str | None:
    match = _PUT.search(without_spaces(message))
    return unquote(match[1]) if match else None


def lost_id(message: str, resource_type: str | None) -> str | None:
    """Return the id of the object that the error names, which is not always the one that was PUT."""
    subject = re.split(r"performing|polling after|#Create|Put\s*\"?http", message, maxsplit=1)[0]
    names = _QUOTED.findall(subject)
    form, path = form_of(resource_type), put_path(message)
    if path is None:
        return _from_names(form, names) if form and "(Subscription:" in subject else None

    in_path = Counter(without_spaces(name).lower() for name in path.split("/")[2::2])
    beyond_path = []
    for name in names:
        in_path[without_spaces(name).lower()] -= 1
        if in_path[without_spaces(name).lower()] < 0:
            beyond_path.append(name)
    found = _child(path, beyond_path, subject) if beyond_path else path
    if found is None or form:
        return found if found and form and fits(form, found) else None
    if beyond_path:
        return found
    words = subject.lower().removeprefix("error ")
    is_own = words.startswith("creating " if _LOAD_BALANCER.fullmatch(path) else "creating")
    return path if names and is_own and not (resource_type or "").endswith(_JOINING_TYPES) else None


def _child(path: str, names: list[str], subject: str) -> str | None:
    words = without_spaces(_QUOTED.sub("", subject)).lower()
    kind = next((segment for word, segment in _LOAD_BALANCER_CHILDREN.items() if word in words), None)
    return (
        f"{path}/{kind}/{without_spaces(names[0])}"
        if kind and len(names) == 1 and _LOAD_BALANCER.fullmatch(path)
        else None
    )


def _from_names(form: str, names: list[str]) -> str | None:
    """Fill in an id's form from an error that lists its parts in their order."""
    parts = PLACEHOLDER.findall(form)
    if not form.startswith("/subscriptions/") or len(parts) != len(names):
        return None
    return fill(form, dict(zip(parts, names, strict=True)).get)
