"""A copy of a plan and its source that holds no secret, and can still be judged."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from policysvc.redaction.documents import StandIns
from policysvc.redaction.in_plan import SecretNames
from policysvc.redaction.secrets import URL_PASSWORD, Secrets, TextSearch
from policysvc.redaction.source_text import HclText, TextPiece
from policysvc.terraform.plan.model import Plan
from policysvc.terraform.source.files import MODULE_MANIFEST
from policysvc.terraform.source.syntax import SyntaxFault

_SHORTEST_FRAGMENT = 3
_SETTING = re.compile(r"""(?<![\w.-])([\w.-]++)["']?[ \t]*+[:=][ \t]*+("(?:\\.|[^"\\])*+"|[^\s{\[][^\n]*+)""")
_LOCAL = re.compile(r"\blocal\.([\w-]+)")
_HIDDEN = "hidden"


class RedactedCopy:
    """Puts the same stand-ins for secrets in a plan, its source and any other value."""

    def __init__(self, plan: Plan, secrets: Secrets, names: SecretNames, shaped: Collection[str]) -> None:
        """The secrets in `shaped` keep their length and kinds of character."""
        self._is_secret_name = names.has
        self._secrets = secrets.texts
        self._stand_ins = StandIns(self._secrets, keep_shape=False, hide_accounts=False, shaped=shaped)
        self.plan = self._stand_ins.in_plan(plan.document) if self._secrets else plan.document

    def in_value(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self._in_key(key): self.in_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self.in_value, value))
        return self._in_text(value) if isinstance(value, str) else value

    def in_source(self, files: Mapping[str, str | None]) -> dict[str, str | None]:
        """Return the files without secrets. A Terraform file whose strings cannot be told from the rest is not kept."""
        texts: dict[str, str | None] = dict.fromkeys(files)
        scanned: dict[str, HclText] = {}
        for path, text in files.items():
            if text is None or path.endswith(MODULE_MANIFEST):
                texts[path] = text
            elif path.endswith((".tf", ".tofu")):
                with suppress(SyntaxFault, RecursionError):
                    scanned[path] = HclText(text.replace("\r\n", "\n"), self._is_secret_name)
            else:
                texts[path] = self._in_text(_SETTING.sub(self._in_setting, text))
        _follow_locals(scanned)
        fragments = self._fragments({_value(file, piece) for file in scanned.values() for piece in file.pieces})
        texts |= {path: "".join(self._in_hcl(file, fragments)) for path, file in scanned.items()}
        return texts

    def _in_key(self, key: str) -> str:
        return self._in_text(key) if "[" in key else key

    def _in_text(self, text: str) -> str:
        return URL_PASSWORD.sub(
            lambda url: url[0].replace(f":{url[1]}@", f":{_HIDDEN}@"), self._stand_ins.in_text(text)
        )

    def _in_setting(self, setting: re.Match[str]) -> str:
        if not self._is_secret_name(setting[1]):
            return setting[0]
        return f'{setting[0].removesuffix(setting[2])}"{_HIDDEN}"'

    def _fragments(self, literals: set[str]) -> set[str]:
        """Return the literals that a secret may have been put together from, and that the kept plan does not show."""
        words = {text.strip().lower() for text in literals if len(text.strip()) >= _SHORTEST_FRAGMENT}
        in_secrets = TextSearch(words - self._secrets).found_in("\0".join(self._secrets).lower())
        if not in_secrets:
            return in_secrets
        return in_secrets - TextSearch(in_secrets).found_in(json.dumps(self.plan, ensure_ascii=False).lower())

    def _in_hcl(self, file: HclText, fragments: set[str]) -> Iterator[str]:
        done = 0
        for piece in file.pieces:
            yield file.text[done : piece.start]
            done, written, value = piece.end, file.text[piece.start : piece.end], _value(file, piece)
            if piece.kind == "comment":
                yield "/*" + "\n" * written.count("\n") + "*/" if written.startswith("/*") else "#"
            elif value in self._secrets or not (file.is_in_secret(piece.start) or value.strip().lower() in fragments):
                replaced = self._in_text(value)
                yield (
                    written
                    if replaced == value
                    else _written(piece, replaced) + "\n" * (written[-1] == "\n" != replaced[-1])
                )
            else:
                yield _HIDDEN * bool(value.strip()) + "\n" * written.count("\n")
        yield file.text[done:]


def _value(file: HclText, piece: TextPiece) -> str:
    written = file.text[piece.start : piece.end]
    if piece.kind == "comment":
        return ""
    if piece.kind == "quoted" and "\\" in written:
        with suppress(ValueError):
            written = json.loads(f'"{written}"', strict=False)
    return written.replace("$${", "${").replace("%%{", "%{")


def _written(piece: TextPiece, value: str) -> str:
    text = value.replace("${", "$${").replace("%{", "%%{")
    return json.dumps(text, ensure_ascii=False)[1:-1] if piece.kind == "quoted" else text


def _follow_locals(files: Mapping[str, HclText]) -> None:
    """Mark as secret each local that a secret is made from."""
    pending = [(path, span) for path, file in files.items() for span in file.secret_spans]
    seen: set[tuple[str, str]] = set()
    for path, (start, end) in pending:
        folder = path.rpartition("/")[0]
        for name in _LOCAL.findall(files[path].text, start, end):
            if (folder, name) not in seen:
                seen.add((folder, name))
                for other in (each for each in files if each.rpartition("/")[0] == folder):
                    spans = list(files[other].local_spans(name))
                    files[other].secret_spans += spans
                    pending += ((other, span) for span in spans)
