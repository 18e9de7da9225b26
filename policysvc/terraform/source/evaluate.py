"""Evaluates expressions as Terraform does. What cannot be established is `Unknown`, never a guess.

Whatever is computed from a `Sensitive` value is `Sensitive` too.
"""

import math
import operator
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import groupby
from typing import Any
from weakref import WeakValueDictionary

from policysvc.terraform.source import coerce, syntax
from policysvc.terraform.source.budget import Budget, OverBudget
from policysvc.terraform.source.coerce import converted, known, number, text, whole
from policysvc.terraform.source.files import DataFiles
from policysvc.terraform.source.functions import READS_ONE_MEMBER, RETURNS_TEXT, call_function, without_marks
from policysvc.terraform.source.parse import bare_template, parse_expression
from policysvc.terraform.source.syntax import Expression, parsed
from policysvc.terraform.source.values import (
    EvaluationError,
    JsonOf,
    LazyObject,
    Marks,
    PartlyKnown,
    Sensitive,
    Undecided,
    Unknown,
    Unsupported,
    ValueSet,
    as_text,
    bare,
    derive,
    exact,
    first_unknown,
    from_exact,
    identity,
    is_derived,
    leaves,
    marked,
    part_of,
    reshaped,
    sensitive_parts,
)

Lookup = Callable[[str], Any]
_Bindings = dict[str, Any]  # bound by `for` expressions and splats

_STEPS_TO_PARSE = 20  # for each interpolation in a template file
_TOO_LARGE = Unknown("an expression is too large to evaluate; a simpler one would settle it")
# Otherwise each of a block's instances would use up a whole budget on the same expression.
_too_large: WeakValueDictionary[int, Expression] = WeakValueDictionary()

_ARITHMETIC: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": lambda left, right: left - right * math.trunc(left / right),
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def evaluate(expression: Expression, scope: Lookup, budget: Budget, files: DataFiles | None = None) -> Any:
    """Return an expression's value. `scope` gives the value of a reference's first name, such as `var`."""
    if id(expression) in _too_large:
        return _TOO_LARGE
    value = _or_unknown(lambda: _Evaluator(scope, budget, files).value(expression, {}))
    if value is _TOO_LARGE:
        _too_large[id(expression)] = expression
    return value


def convert(value: Any, type_expression: Expression) -> Any:
    """Return the value as a variable of that type holds it."""
    budget = Budget()

    def constant(default: Expression) -> Any:
        return evaluate(default, lambda _: Unknown("a default is not a constant"), budget)

    kind = parsed(type_expression)
    result = _or_unknown(lambda: _attempt("a conversion", partial(converted, value, kind, constant)))
    return marked(result, isinstance(result, Unknown) and bool(sensitive_parts(value)))


def _or_unknown(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except EvaluationError as error:
        return Unknown(f"an expression fails ({error}); check that this is the plan's source")
    except OverBudget:
        return _TOO_LARGE
    except RecursionError:
        return Unknown("expressions are nested too deeply to evaluate; a shorter chain would settle it")


def _apply(name: str, operation: Callable[..., Any], *operands: Any) -> Any:
    """Run an operation that reads the whole of each operand, so that any sensitive part marks the result."""
    marks = Marks()
    return marks.on(_attempt(name, operation, *map(marks.all_off, operands)))


def _derived(name: str, *operands: Any) -> Any:
    marks = Marks()
    return marks.on(derive(name, *map(marks.all_off, operands)))


def _attempt(name: str, operation: Callable[..., Any], *operands: Any) -> Any:
    try:
        return operation(*operands)
    except PartlyKnown as text:
        return as_text(derive(name, *operands), text.parts)
    except Undecided:
        return _derived(name, *operands)
    except Unsupported as error:
        return Unknown(str(error))
    except (ValueError, OverflowError):
        return Unknown(f"{name} was given a value that is out of range")


class _Evaluator:
    """Evaluates expressions within one scope and one budget."""

    def __init__(self, scope: Lookup, budget: Budget, files: DataFiles | None) -> None:
        self._files = files
        self._scope = scope
        self._budget = budget

    def value(self, expression: Expression, names: _Bindings) -> Any:
        self._budget.spend()
        marks = Marks()
        return marks.on(self._value(expression, names, marks))

    def _value(self, expression: Expression, names: _Bindings, marks: Marks) -> Any:
        match parsed(expression):
            case syntax.Literal(value):
                return value
            case syntax.Name(name):
                return names[name] if name in names else self._scope(name)
            case syntax.GetAttribute(target, name):
                return _element_at(marks.off(self.value(target, names)), name)
            case syntax.Index(target, key):
                return self._index(marks.off(self.value(target, names)), self.value(key, names), marks)
            case syntax.Template(parts):
                return self._join(marks.off(self.value(part, names)) for part in parts)
            case syntax.Call() as call:
                return self._call(call, names, marks)
            case syntax.Conditional() as conditional:
                return self._conditional(conditional, names, marks)
            case syntax.Binary("&&" | "||" as sign, left, right):
                return self._logical(sign, left, right, names, marks)
            case syntax.Binary(sign, left, right):
                operands = self._budget.spend_on([self.value(left, names), self.value(right, names)])
                return _apply("an operator", _binary, sign, *operands)
            case syntax.Unary("-", operand):
                return _apply("an operator", _binary, "-", 0, self.value(operand, names))
            case syntax.Unary(_, operand):
                return _apply("!", lambda value: not coerce.boolean(value), self.value(operand, names))
            case syntax.TupleOf(items):
                return self._budget.spend_on([self.value(item, names) for item in items])
            case syntax.ObjectOf(entries):
                pairs = [[marks.off(self.value(key, names)), self.value(item, names)] for key, item in entries]
                return _attempt(
                    "an object", lambda it: {coerce.text(k): v for k, v in it}, self._budget.spend_on(pairs)
                )
            case syntax.For() as loop:
                return self._budget.spend_on(self._for(loop, names, marks))
            case syntax.Splat(target, each):
                return self._budget.spend_on(self._splat(marks.off(self.value(target, names)), each, names))
            case syntax.Joined(loop):
                pieces = self._for(loop, names, marks)
                return pieces if isinstance(pieces, Unknown) else self._join(map(marks.off, pieces))
            case syntax.Invalid(reason):
                return Unknown(reason)
        raise TypeError(expression)

    def _index(self, collection: Any, key: Any, marks: Marks) -> Any:
        is_secret_name = isinstance(key, Sensitive) and isinstance(collection, LazyObject)
        key = marks.off(key)
        if is_secret_name and not isinstance(key, Unknown) and coerce.text(key) not in collection.keys():  # noqa: SIM118
            raise EvaluationError("an object lacks the attribute that is asked for")  # its own error would quote it
        if not isinstance(key, str | int):
            self._budget.spend_on([collection, key])
        return _attempt("an index", _element_at, collection, key)

    def _join(self, values: Iterable[Any]) -> Any:
        parts = [
            self._budget.spend_on(value)
            if isinstance(value, str | Unknown)
            else _attempt("a template", coerce.text, value)
            for value in values
        ]
        # Known neighbours are joined, so that the origin does not depend on how the text was divided.
        merged: list[Any] = []
        for is_text, run in groupby((part for part in parts if part != ""), lambda part: isinstance(part, str)):
            pieces = list(run)
            merged += [unicodedata.normalize("NFC", "".join(pieces))] if is_text else pieces
        if first_unknown(merged):
            return as_text(derive("template", *merged), merged)
        return merged[0] if merged else ""

    def _call(self, call: syntax.Call, names: _Bindings, marks: Marks) -> Any:
        if call.name == "try" and not call.expands_last:
            return self._try(call.arguments, names)
        if call.name == "can" and len(call.arguments) == 1:
            return self._can(call.arguments[0], names)
        if call.name == "convert" and len(call.arguments) == 2:
            return self._convert(*call.arguments, names)
        arguments = [self.value(argument, names) for argument in call.arguments]
        if call.expands_last:
            last = _attempt("...", coerce.sequence, marks.off(arguments.pop()))
            if isinstance(last, Unknown):
                return Unknown(last.reason)
            arguments += last
        if call.name not in READS_ONE_MEMBER or first_unknown(arguments[1:]):
            self._budget.spend_on(arguments)
        function, memo = partial(_attempt, call.name, partial(self._function, call.name)), self._budget.memo
        takes_data = call.name not in READS_ONE_MEMBER and all(type(each) is str for each in arguments[1:])
        if memo and arguments and takes_data and memo.steps(arguments[0]) is not None:
            result = memo.call(call.name, arguments, function)
        else:
            result = function(*without_marks(call.name, arguments, marks))
        if isinstance(result, Unknown) and call.name in RETURNS_TEXT:
            result = replace(result, is_text=True)
        return self._budget.spend_on(result)

    def _function(self, name: str, *arguments: Any) -> Any:
        match name, arguments:
            case "file", [path] if self._files:
                return self._files.text(coerce.text(path))
            case "fileexists", [path] if self._files:
                return self._files.exists(coerce.text(path))
            case "fileset", [folder, pattern] if self._files:
                return coerce.set_of(self._files.matching(coerce.text(folder), coerce.text(pattern), self._budget))
            case "templatefile", [path, variables] if self._files:
                return self._render(self._files.text(coerce.text(path)), coerce.mapping(variables))
        return call_function(name, arguments)

    def _render(self, text: str, variables: _Bindings) -> Any:
        self._budget.spend_on(text)
        self._budget.spend(text.count("\n") + _STEPS_TO_PARSE * (text.count("${") + text.count("%{")))
        try:
            template = bare_template(text.removeprefix("\ufeff"), parse_expression)
        except syntax.SyntaxFault as fault:
            raise Unsupported(f"a template file does not parse: {fault.cause}") from None
        return _Evaluator(partial(_element_at, variables), self._budget, self._files).value(template, {})

    def _convert(self, expression: Expression, kind: Expression, names: _Bindings) -> Any:
        value = self._budget.spend_on(self.value(expression, names))
        if isinstance(unknown := bare(value), Unknown):
            return marked(Unknown(unknown.reason), isinstance(value, Sensitive))
        conversion = partial(converted, kind=parsed(kind), constant=lambda default: self.value(default, {}))
        return self._budget.spend_on(_apply("convert", conversion, value))

    def _try(self, choices: tuple[Expression, ...], names: _Bindings) -> Any:
        for place, choice in enumerate(choices):
            try:
                value = self.value(choice, names)
            except EvaluationError:
                continue
            if choices[place + 1 :] and (unknown := _may_yet_fail(choice, value)):
                # The fallbacks are then part of its origin.
                fallbacks = [self._tolerant(later, names) for later in choices[place + 1 :]]
                either = reshaped(unknown, derive("try", value, *fallbacks).origin)
                return marked(either, bool(sensitive_parts(value)))
            return value
        raise EvaluationError("every argument of try fails")

    def _can(self, expression: Expression, names: _Bindings) -> Any:
        try:
            value = self._budget.spend_on(self.value(expression, names))
        except EvaluationError:
            return False
        return derive("can", value) if first_unknown(value) else True

    def _tolerant(self, expression: Expression, names: _Bindings) -> Any:
        """Return the value of an expression that Terraform may never need, and whose failure it would then ignore."""
        try:
            return self._budget.spend_on(self.value(expression, names))
        except EvaluationError as error:
            return Unknown(f"an expression may fail ({error})")

    def _truth(self, expression: Expression, names: _Bindings, marks: Marks) -> Any:
        value = marks.off(self.value(expression, names))
        return value if isinstance(value, Unknown) else coerce.boolean(value)

    def _logical(self, sign: str, left: Expression, right: Expression, names: _Bindings, marks: Marks) -> Any:
        decisive = sign == "||"
        try:
            first = self._truth(left, names, marks)
        except EvaluationError:
            if (second := self._truth(right, names, marks)) is decisive or isinstance(second, Unknown):
                return Unknown("whether an expression fails depends on the version of Terraform")
            raise
        if first is decisive:
            return decisive
        if not isinstance(first, Unknown):
            return self._truth(right, names, marks)
        second = marks.off(self._tolerant(right, names))
        return decisive if second is decisive else derive(sign, first, second)

    def _conditional(self, conditional: syntax.Conditional, names: _Bindings, marks: Marks) -> Any:
        condition = self._truth(conditional.condition, names, marks)
        branches = conditional.if_true, conditional.if_false
        if isinstance(condition, Unknown):
            first, second = (self._tolerant(branch, names) for branch in branches)
            if identity(first) != identity(second):
                either = replace(derive("?", condition, first, second), is_text=_is_text(first) and _is_text(second))
                return marked(either, bool(sensitive_parts([first, second])))
            return second if sensitive_parts(second) else first
        taken, other = branches if condition else branches[::-1]
        value = self._budget.spend_on(self.value(taken, names))
        # The other branch matters only through its type, which can turn a number or a bool into a string.
        if not any(isinstance(leaf, int | float) for leaf in leaves(value)):
            return value
        try:
            return coerce.unified([value, self._budget.spend_on(self.value(other, names))])[0]
        except (EvaluationError, Unsupported):
            return value

    def _splat(self, target: Any, each: Expression, names: _Bindings) -> Any:
        if target is None:
            return []
        items = _apply("a splat", coerce.sequence, target) if isinstance(target, ValueSet) else target
        if isinstance(items, Unknown):
            member = self.value(each, {**names, syntax.SPLAT_ITEM.name: part_of(items, ["*"])})
            return marked(reshaped(items, derive("splat", member).origin), isinstance(member, Sensitive))
        items = items if isinstance(items, list) else [items]
        return [self.value(each, {**names, syntax.SPLAT_ITEM.name: item}) for item in items]

    def _for(self, loop: syntax.For, names: _Bindings, marks: Marks) -> Any:
        collection = self.value(loop.collection, names)
        members = marks.off(_attempt("for", _members, marks.off(collection)))
        if isinstance(members, Unknown):
            return Unknown(members.reason)
        if loop.condition and not members:
            # Terraform checks the condition even so, and `try` would see it fail.
            unbound = dict.fromkeys(filter(None, (loop.key_name, loop.value_name)), Unknown("it has no members"))
            self._truth(loop.condition, names | unbound, marks)
        results = []
        for pair in members:
            member_key, member = (marked(each, isinstance(collection, Sensitive)) for each in pair)
            inner = {**names, loop.value_name: member, **({loop.key_name: member_key} if loop.key_name else {})}
            keep = self._truth(loop.condition, inner, marks) if loop.condition else True
            if keep is False:
                continue
            key = None
            if loop.key and keep is True:
                key = marks.off(_apply("a key", coerce.text, self.value(loop.key, inner)))
            if unknown := first_unknown([keep, key]):
                return Unknown(unknown.reason)
            results.append((key, self.value(loop.value, inner)))
        return _collected(results, loop)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, Unknown) and value.is_text)


def _may_yet_fail(expression: Expression, value: Any) -> Unknown | None:
    """Return the unknown part of an expression's value that comes from a step which may fail at apply."""
    if _is_reference(expression):
        # Only its own last steps can fail. What they lead to was worked out elsewhere.
        found = bare(value)
        return found if isinstance(found, Unknown) and is_derived(found) and not found.parts else None
    return next((leaf for leaf in leaves(value) if isinstance(leaf, Unknown) and _may_fail(leaf)), None)


def _may_fail(value: Unknown) -> bool:
    """Return whether an unknown may fail at apply. Joining strings that are not null cannot."""
    holes = [part.value if isinstance(part, JsonOf) else part for part in value.parts if not isinstance(part, str)]
    return any(not hole.is_filled or _may_fail(hole) for hole in holes) if holes else is_derived(value)


def _is_reference(expression: Expression) -> bool:
    match parsed(expression):
        case syntax.GetAttribute(target, _):
            return _is_reference(target)
        case syntax.Index(target, key):
            return _is_reference(target) and _is_reference(key)
        case written:
            return isinstance(written, syntax.Name | syntax.Literal)


def _members(collection: Any) -> list[tuple[Any, Any]]:
    if isinstance(collection, dict | LazyObject):
        entries = coerce.mapping(collection)
        return [(key, entries[key]) for key in sorted(entries)]
    items = coerce.sequence(collection)
    return [(item, item) for item in items] if isinstance(collection, ValueSet) else list(enumerate(items))


def _collected(results: list[tuple[Any, Any]], loop: syntax.For) -> Any:
    if loop.key is None:
        return [value for _, value in results]
    if not loop.groups:
        if len(found := dict(results)) < len(results):
            raise EvaluationError("a for expression makes one key twice")
        return found
    groups: dict[str, list[Any]] = {}
    for key, value in results:
        groups.setdefault(key, []).append(value)
    return groups


def _binary(sign: str, left: Any, right: Any) -> Any:
    if sign in ("==", "!="):
        return _equal(left, right) == (sign == "==")
    first, second = exact(number(left)), exact(number(right))
    if sign in _COMPARISONS:
        return _COMPARISONS[sign](first, second)
    if sign in "/%" and second == 0:
        raise Unsupported("a division by zero is not evaluated")
    return from_exact(_ARITHMETIC[sign](first, second))


def _equal(left: Any, right: Any) -> bool:
    if any(isinstance(a, Unknown) and a.is_filled and b in (None, "") for a, b in ((left, right), (right, left))):
        return False
    if (left is None or right is None) and not isinstance(left, Unknown) and not isinstance(right, Unknown):
        return left is right
    same = identity(known(left)) == identity(known(right))
    if same and isinstance(left, list | dict):
        # To Terraform a list never equals a tuple, nor a map an object, and we do not tell those apart.
        raise Unsupported("== on lists or maps depends on their exact types; comparing length() would settle it")
    return same


def _element_at(collection: Any, key: Any) -> Any:
    if isinstance(collection, Unknown):
        return part_of(collection, key)
    if isinstance(collection, LazyObject):
        return collection.get(text(key))
    if isinstance(collection, dict):
        if text(key) not in collection:
            raise EvaluationError("a map lacks the key that is asked for")
        return collection[text(key)]
    if isinstance(collection, list):
        if not 0 <= whole(key) < len(collection):
            raise EvaluationError("an index is out of range")
        return collection[whole(key)]
    raise EvaluationError("only a list or a map can be indexed")
