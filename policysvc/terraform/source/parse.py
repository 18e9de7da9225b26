"""Parses the text of one expression or template into an `Expression`.

python-hcl2 reads only a part of HCL without fault, so an expression is first reduced to a skeleton: strings, numbers
and names go into a table, and comments and meaningless line ends go away. Expressions of one shape have one skeleton,
which is parsed once. python-hcl2 leaves the inside of strings and heredocs opaque, so templates are parsed here.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache, reduce
from typing import Any

from policysvc.terraform.source import syntax
from policysvc.terraform.source.spans import COMMENT, NAME, braces_end, heredoc_span, string_end
from policysvc.terraform.source.syntax import Conditional, Expression, For, Joined, Literal, Name, SyntaxFault, Template
from policysvc.terraform.source.values import EvaluationError, Unsupported, parse_number

MAX_EXPRESSION_TOKENS = 50_000
_KEYWORDS = {"true": True, "false": False, "null": None}
_PLAIN_REFERENCE = re.compile(r"n\d+(?: \. n\d+)*")

_TOKEN = re.compile(
    rf"""(?P<blank>[ \t\r]++|{COMMENT})
    |(?P<name>{NAME}(?:::{NAME})*+)
    |(?P<step>(?<=\.)[0-9]++)
    |(?P<number>[0-9]++(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?)
    |(?P<string>")
    |(?P<heredoc><<)
    |(?P<sign>\.\.\.|=>|[=!<>]=|&&|\|\||[-+*/%<>!?:=,.(){{}}\[\]\n])""",
    re.VERBOSE,
)
_ENDS_OF_TERMS = (")", "]", "}", "*")

_Parse = Callable[[str], Expression]

_QUOTED_TEXT = re.compile(r"(?:[^\\$%]++|\\.|\$\$\{|%%\{|[$%](?!\{))++", re.DOTALL)
_LINE_OF_TEXT = re.compile(r"(?:[^$%\n]++|\$\$\{|%%\{|[$%](?!\{))++\n?|\n")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_DIRECTIVE = re.compile(r"\s*(if|else|endif|for|endfor)\b(.*)", re.DOTALL)
_LOOP = re.compile(rf"\s*(?:({NAME})\s*,\s*)?({NAME})\s+in\b(.*)", re.DOTALL)


def deferred(parse: Callable[[], Expression], report: Callable[[str], str]) -> syntax.Deferred:
    """Put off parsing until the value is needed. `report` turns a fault's cause into the reason for an unknown."""

    def parse_or_report() -> Expression:
        try:
            return parse()
        except SyntaxFault as fault:
            return syntax.Invalid(report(fault.cause))
        except RecursionError:
            return syntax.Invalid(report("an expression is nested too deeply"))

    return syntax.Deferred(cache(parse_or_report))


def parse_expression(text: str) -> Expression:
    shape, leaves = _skeleton_of(text, parse_expression)
    if _PLAIN_REFERENCE.fullmatch(shape):  # most expressions, and not worth loading the parser for
        return reduce(_dotted, leaves[1:], _term(leaves[0]))
    if shape.count(" ") > MAX_EXPRESSION_TOKENS:
        raise SyntaxFault(f"an expression has more than {MAX_EXPRESSION_TOKENS:,} tokens")
    return _Builder(leaves).build(_tree(shape))


@lru_cache(maxsize=512)
def _tree(shape: str) -> Any:
    # These are slow to import, and most expressions are plain references.
    import hcl2
    from lark.exceptions import LarkError

    try:
        tree = hcl2.parses_to_tree(f"value = ( {shape} )\n")
    except LarkError:
        raise SyntaxFault("an expression is not valid HCL; look for a missing comma, operator or value") from None
    (attribute,) = (node for node in _branches(tree.children[0]) if node.data == "attribute")
    return attribute.children[-1]


def _branches(node: Any) -> list[Any]:
    return [child for child in node.children if not isinstance(child, str)]


def _term(leaf: Expression) -> Expression:
    return Literal(_KEYWORDS[leaf.name]) if isinstance(leaf, Name) and leaf.name in _KEYWORDS else leaf


def _dotted(target: Expression, leaf: Expression) -> Expression:
    if isinstance(leaf, Literal) and type(leaf.value) is int:
        return syntax.Index(target, leaf)
    return syntax.GetAttribute(target, _name(leaf))


def _name(leaf: Expression) -> str:
    if not isinstance(leaf, Name):
        raise SyntaxFault("a name is missing")
    return leaf.name


class _Builder:
    """Builds an `Expression` from python-hcl2's tree of a skeleton, and the skeleton's leaves."""

    def __init__(self, leaves: list[Expression]) -> None:
        self._leaves = leaves

    def build(self, node: Any) -> Expression:
        parts = _branches(node)
        match node.data:
            case "expr_term":
                return self.build(parts[0])
            case "identifier":
                return _term(self._leaf(node))
            case "conditional":
                return syntax.Conditional(*map(self.build, parts))
            case "binary_op":
                operator, right = parts[1].children
                return syntax.Binary(str(operator.children[0]), self.build(parts[0]), self.build(right))
            case "unary_op":
                return syntax.Unary(str(node.children[0]), self.build(parts[0]))
            case "tuple":
                return syntax.TupleOf(tuple(map(self.build, parts)))
            case "object":
                return syntax.ObjectOf(tuple(self._entry(*_branches(part)) for part in parts))
            case "function_call":
                return self._call(*parts)
            case "index_expr_term" | "get_attr_expr_term" | "attr_splat_expr_term" | "full_splat_expr_term":
                return self._traversal(node)
            case "for_tuple_expr" | "for_object_expr":
                return self._for(node, parts)
        raise SyntaxFault("an expression is not valid HCL")

    def _leaf(self, node: Any) -> Expression:
        word = node.children[0]
        if not word.startswith("n"):
            raise SyntaxFault("a keyword is out of place")
        return self._leaves[int(word[1:])]

    def _entry(self, key: Any, value: Any) -> tuple[Expression, Expression]:
        (written,) = key.children
        is_word = (
            written.data == "expr_term" and len(written.children) == 1 and written.children[0].data == "identifier"
        )
        leaf = self._leaf(written.children[0]) if is_word else None
        return Literal(leaf.name) if isinstance(leaf, Name) else self.build(written), self.build(value)

    def _call(self, function: Any, arguments: Any = None) -> Expression:
        name = _name(self._leaf(function)).removeprefix("core::")
        if arguments is None:
            return syntax.Call(name, ())
        return syntax.Call(name, tuple(map(self.build, _branches(arguments))), arguments.children[-1] == "...")

    def _traversal(self, node: Any) -> Expression:
        """Build a traversal. The grammar does not say how far a splat reaches, so its steps are grouped again."""
        steps: list[Any] = []
        while node.data.endswith("_expr_term"):
            term, step = node.children
            steps[:0] = [step, *_branches(step)] if step.data.endswith("splat") else [step]
            node = term.children[0] if len(term.children) == 1 else term
        return self._follow(self.build(node), steps)

    def _follow(self, target: Expression, steps: list[Any]) -> Expression:
        while steps:
            step, *steps = steps
            if step.data == "full_splat":
                return syntax.Splat(target, self._follow(syntax.SPLAT_ITEM, steps))
            if step.data == "attr_splat":
                reach = next((at for at, later in enumerate(steps) if later.data != "get_attr"), len(steps))
                target, steps = syntax.Splat(target, self._follow(syntax.SPLAT_ITEM, steps[:reach])), steps[reach:]
            elif step.data == "get_attr":
                target = _dotted(target, self._leaf(_branches(step)[0]))
            else:
                target = syntax.Index(target, self.build(_branches(step)[0]))
        return target

    def _for(self, node: Any, parts: list[Any]) -> Expression:
        *variables, collection = _branches(parts[0])
        names = self._names(variables)
        condition = self.build(_branches(parts.pop())[0]) if parts[-1].data == "for_cond" else None
        return syntax.For(
            key_name=names[0] if len(names) == 2 else None,
            value_name=names[-1],
            collection=self.build(collection),
            value=self.build(parts[-1]),
            key=self.build(parts[1]) if node.data == "for_object_expr" else None,
            condition=condition,
            groups="..." in node.children,
        )

    def _names(self, nodes: Iterable[Any]) -> list[str]:
        return [_name(self._leaf(node)) for node in nodes]


def _skeleton_of(text: str, parse: _Parse) -> tuple[str, list[Expression]]:
    """Return the skeleton, and the leaves that its words `n0`, `n1` and so on stand for."""
    words: list[str] = []
    leaves: list[Expression] = []
    brackets = ["("]  # each open bracket; one that holds a `for` expression is "for"
    for token in _tokens(text, parse):
        previous = words[-1] if words else ""
        if isinstance(token, Expression):
            word = token.name if isinstance(token, Name) else ""
            if word == "for" and previous in ("[", "{"):
                brackets[-1] = "for"
            elif not (word in ("in", "if") and brackets[-1] == "for" and _ends_term(words)):
                word = f"n{len(leaves)}"
                leaves.append(token)
            words.append(word)
        elif token == "\n":
            if brackets[-1] == "{" and previous not in ("{", ","):
                words.append(",")
        else:
            if token in ("(", "[", "{"):
                brackets.append(token)
            elif token in (")", "]", "}") and len(brackets) > 1:
                brackets.pop()
            words.append(token)
    return " ".join(words).replace("[ * ]", "[*]").replace(". *", ".*"), leaves


def _ends_term(words: list[str]) -> bool:
    return words[-1].startswith("n") or words[-1] in (*_ENDS_OF_TERMS, "...")


def _tokens(text: str, parse: _Parse) -> Iterator[str | Expression]:
    at = 0
    while at < len(text):
        token = _TOKEN.match(text, at)
        if token is None:
            single = text[at] == "'"
            character = unicodedata.name(text[at], "character").lower()
            raise SyntaxFault("strings need double quotes" if single else f"a {character} is out of place", at)
        start, at = token.span()
        match token.lastgroup:
            case "sign":
                yield token[0]
            case "name":
                yield Name(token[0])
            case "number" | "step":
                yield _number(token[0])
            case "string":
                at = string_end(text, start)
                yield _quoted_template(text[start + 1 : at - 1], parse)
            case "heredoc":
                body_start, body_end, at = heredoc_span(text, start)
                yield bare_template(text[body_start:body_end], parse, dedent=text.startswith("<<-", start))


def _number(text: str) -> Literal:
    try:
        return Literal(parse_number(text))
    except (EvaluationError, Unsupported):
        raise SyntaxFault("a number is out of range") from None


@dataclass(frozen=True)
class _Piece:
    kind: str  # "text", "value" or a directive's keyword
    text: str


def _quoted_template(text: str, parse: _Parse) -> Expression:
    return _assemble(_split(text, quoted=True), parse)


def bare_template(text: str, parse: _Parse, *, dedent: bool = False) -> Expression:
    """Parse a heredoc's body or a JSON string, where a backslash is not special."""
    pieces = _split(text, quoted=False)
    return _assemble(_dedented(pieces) if dedent else pieces, parse)


def _split(text: str, *, quoted: bool) -> list[_Piece]:
    pieces: list[_Piece] = []
    at, strips_next = 0, False
    while at < len(text):
        if plain := (_QUOTED_TEXT if quoted else _LINE_OF_TEXT).match(text, at):
            literal = plain[0].replace("$${", "${").replace("%%{", "%{")
            literal = _ESCAPE.sub(_unescaped, literal) if quoted else literal
            pieces.append(_Piece("text", literal.lstrip() if strips_next else literal))
            at, strips_next = plain.end(), False
            continue
        end = braces_end(text, at + 1)
        inside = text[at + 2 : end - 1]
        if inside.startswith("~") and pieces and pieces[-1].kind == "text":
            pieces[-1] = _Piece("text", pieces[-1].text.rstrip())
        strips_next = inside.endswith("~")
        inside = inside.removeprefix("~").removesuffix("~")
        if text[at] == "$":
            pieces.append(_Piece("value", inside))
        elif directive := _DIRECTIVE.fullmatch(inside):
            pieces.append(_Piece(directive[1], directive[2]))
        else:
            raise SyntaxFault("a template directive is not if, else, endif, for or endfor")
        at = end
    return pieces


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] in _ESCAPED:
        return _ESCAPED[escape[1]]
    code = int(escape[1][1:], 16) if len(escape[1]) > 1 else -1
    if not 0 <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise SyntaxFault("a string has an unknown escape; write a backslash as \\\\")
    return chr(code)


def _dedented(pieces: list[_Piece]) -> list[_Piece]:
    indents: dict[int, int] = {}
    starts_line = True
    for place, piece in enumerate(pieces):
        text = piece.text if piece.kind == "text" else ""
        is_blank_line = text.endswith("\n") and text.isspace()
        if starts_line and not is_blank_line:
            indents[place] = len(text) - len(text.lstrip())
        starts_line = text.endswith("\n")
    least = min(indents.values(), default=0)
    return [replace(piece, text=piece.text[least:]) if at in indents else piece for at, piece in enumerate(pieces)]


def _assemble(pieces: list[_Piece], parse: _Parse) -> Expression:
    if len(pieces) == 1 and pieces[0].kind == "value":
        return parse(pieces[0].text)  # a lone interpolation keeps its type
    if all(piece.kind == "text" for piece in pieces):
        return Literal(unicodedata.normalize("NFC", "".join(piece.text for piece in pieces)))
    return _until(("end",), iter([*pieces, _Piece("end", "")]), parse)[0]


def _until(closers: tuple[str, ...], pieces: Iterator[_Piece], parse: _Parse) -> tuple[Template, str]:
    parts: list[Expression] = []
    for piece in pieces:
        if piece.kind in closers:
            return Template(tuple(parts)), piece.kind
        if piece.kind == "text":
            parts.append(Literal(piece.text))
        elif piece.kind == "value":
            parts.append(parse(piece.text))
        elif piece.kind == "if":
            if_true, closer = _until(("else", "endif"), pieces, parse)
            if_false = _until(("endif",), pieces, parse)[0] if closer == "else" else Literal("")
            parts.append(Conditional(parse(piece.text), if_true, if_false))
        elif piece.kind == "for" and (loop := _LOOP.fullmatch(piece.text)):
            parts.append(Joined(For(loop[1], loop[2], parse(loop[3]), _until(("endfor",), pieces, parse)[0])))
        else:
            break
    raise SyntaxFault("a template's directives do not pair up")
