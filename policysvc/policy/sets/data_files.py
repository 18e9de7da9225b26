"""The `data` document of a set, from its JSON and YAML files."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from policysvc.model.errors import PolicyError
from policysvc.policy.rego.reads import Name, holds, overlap
from policysvc.policy.sets.files import DATA_SUFFIXES, list_files, read_text
from policysvc.terraform.plan.model import Json


class SetData(NamedTuple):
    document: Json
    files: list[Path]  # those that went into it


def read_data(folders: Iterable[Path], wanted: Collection[Name], by_folder: bool, but: str | None = None) -> SetData:
    """Read only what the policies refer to, so that mocks and other tools' files in the folders do no harm.

    OPA puts a file's content under its folder's path, and conftest puts it at the top. `by_folder` chooses the first.
    A reference that only the other way satisfies is given that way. `but` names a file that is not data.
    """
    if not wanted:
        return SetData({}, [])
    contents = []
    for folder in folders:
        for file in (file for file in list_files(folder) if file.endswith(DATA_SUFFIXES) and file != but):
            text = None
            try:
                text = read_text(folder, file)
                contents.append((folder, file, _parse(text, file)))
            except PolicyError:
                if text is None or any(_may_define(file, text, name) for name in wanted):
                    raise
    data: Json = {}
    used: dict[Path, None] = {}
    for nests in (by_folder, not by_folder):
        missing = [name for name in wanted if not holds(data, name) or (not name and nests == by_folder)]
        for folder, file, content in contents:
            for key in reversed(PurePosixPath(file).parent.parts) if nests else ():
                content = {key: content}
            if isinstance(content, dict) and any(overlap(name, (key,)) for key in content for name in missing):
                _merge(data, content, missing, file, ())
                used[folder / file] = None
    return SetData(data, list(used))


def _may_define(file: str, text: str, name: Name) -> bool:
    """Tell whether a file that does not parse could hold any of `name`, at the top or under its folder's path."""
    parts = PurePosixPath(file).parent.parts
    if not name or name[0] in text:
        return True
    return overlap(parts, name) and (len(name) <= len(parts) or name[len(parts)] in text)


def _parse(text: str, file: str) -> Any:
    if not file.endswith(".json"):
        from policysvc.policy.sets.yaml_data import parse_yaml

        return parse_yaml(text, file)
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise PolicyError(f"{file}:{error.lineno}: not valid JSON ({error.msg}). Fix it, or move it away.") from None


def _merge(target: Json, source: Json, wanted: Collection[Name], file: str, path: Name) -> None:
    for key, value in source.items():
        here = (*path, key)
        if not any(overlap(name, here) for name in wanted):
            continue
        if isinstance(value, dict) and isinstance(target.setdefault(key, {}), dict):
            _merge(target[key], value, wanted, file, here)
        elif target.setdefault(key, value) != value:
            raise PolicyError(f"{file} sets data.{'.'.join(here)}, which another data file sets too. Keep one of them.")
