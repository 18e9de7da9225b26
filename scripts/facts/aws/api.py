"""Finds, in botocore's models, the calls that create and delete each type's objects."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import botocore.session
from botocore.utils import CLIENT_NAME_TO_HYPHENIZED_SERVICE_ID_OVERRIDES

from policysvc.providers.generator.keys import letters
from scripts.facts.aws.answers import Answer

# Prefixes of types that take two words to name a service.
_LONG_PREFIXES = re.compile(
    "api_gateway|cloudwatch_event|cloudwatch_log|directory_service|elastic_beanstalk|kinesis_(analytics|firehose|video)"
    "|media_[a-z0-9]+|route53_resolver|service_discovery"
)
_VERBS = (("create", "delete"), ("put", "delete"), ("register", "deregister"))
_TAKEN = re.compile("AlreadyExist|Duplicate|NameInUse|NameExists|ExistsException|NameOccupied")
_MAY_BE_TAKEN = re.compile("Conflict|InUse")


class Calls(NamedTuple):
    service: str
    noun: str  # in small letters
    create: Any  # botocore's OperationModel
    delete: Any

    @property
    def given(self) -> Mapping[str, Any]:
        """The members that creating takes."""
        return members(self.create.input_shape)

    @property
    def duplicate_error(self) -> str | None:
        return next((shape.name for shape in self.create.error_shapes if _TAKEN.search(shape.name)), None)

    @property
    def may_refuse_duplicates(self) -> bool:
        return bool(self.duplicate_error) or any(_MAY_BE_TAKEN.search(shape.name) for shape in self.create.error_shapes)

    @property
    def source(self) -> str:
        return f"botocore {self.service} {self.create.name}"


def members(shape: Any) -> Mapping[str, Any]:
    return shape.members if shape else {}


def calls_by_type(answers: Mapping[str, Answer]) -> dict[str, Calls]:
    """A type that did not say which service it calls uses one that the others with its prefix do."""
    by_prefix: dict[str, Counter[str]] = defaultdict(Counter)
    for type_name, answer in answers.items():
        if service := _services().get(letters(answer.service)):
            by_prefix[_prefix(type_name)][service] += 1
    found = {}
    for type_name, answer in answers.items():
        own, named = (_services().get(letters(text)) for text in (answer.service, _prefix(type_name)))
        services = [own] if own else [*(service for service, _ in by_prefix[_prefix(type_name)].most_common(2)), named]
        pairs = ((service, noun) for noun in _nouns(type_name, answer) for service in services if service)
        if calls := next(filter(None, (_calls(*pair) for pair in pairs)), None):
            found[type_name] = calls
    return found


def read_call(answer: Answer) -> Any:
    """None if botocore does not have it."""
    service = _services().get(letters(answer.service))
    return _operation(service, answer.operation.lower()) if service else None


def own_words(type_name: str) -> list[str]:
    """The words of a type that do not name its service."""
    return type_name.removeprefix(f"aws_{_prefix(type_name)}").split("_")[1:] or [_prefix(type_name)]


def _prefix(type_name: str) -> str:
    rest = type_name.removeprefix("aws_")
    long = _LONG_PREFIXES.match(rest)
    return long[0] if long else rest.partition("_")[0]


def _nouns(type_name: str, answer: Answer) -> Iterator[str]:
    own = own_words(type_name)
    read = re.sub("^(Batch)?(Get|Describe|List)", "", answer.operation).lower()
    # A type that sets something on another object reads that object, whose noun ends otherwise.
    singulars = (read, read.removesuffix("s"), read.removesuffix("es"), read.removesuffix("ies") + "y")
    yield from (noun for noun in singulars if noun.endswith(own[-1]))
    yield letters(type_name.removeprefix("aws_"))
    yield "".join(own)


def _calls(service: str, noun: str) -> Calls | None:
    for verbs in _VERBS:
        create, delete = (_operation(service, verb + noun) for verb in verbs)
        if create and delete:
            return Calls(service, noun, create, delete)
    return None


def _operation(service: str, name: str) -> Any:
    model, operations = _model(service)
    return model.operation_model(operations[name]) if name in operations else None


@cache
def _model(service: str) -> tuple[Any, dict[str, str]]:
    model = _session().get_service_model(service)
    return model, {operation.lower(): operation for operation in model.operation_names}


@cache
def _services() -> dict[str, str]:
    """By the letters of its name, and of the id that errors call it by."""
    names = _session().get_available_services()
    ids = {letters(CLIENT_NAME_TO_HYPHENIZED_SERVICE_ID_OVERRIDES.get(name, name)): name for name in names}
    return {letters(name): name for name in names} | ids


@cache
def _session() -> Any:
    return botocore.session.get_session()
