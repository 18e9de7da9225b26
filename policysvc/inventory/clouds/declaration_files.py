"""Reads each `provider.toml` in a user's folders of cloud facts."""

import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from policysvc.model.errors import ConfigError
from policysvc.providers.declaration import DECLARATION_FILE, Declarations, target_variables
from policysvc.providers.schema import FOLDER
from policysvc.terraform.plan.model import Json

_WITH_OWN_MODULE = ("aws", "azurerm", "google")


def read_declarations(folders: Sequence[Path]) -> Declarations:
    files = {file: checked_declaration(file) for each in folders for file in sorted(each.glob(f"*/{DECLARATION_FILE}"))}
    users: dict[str, Json] = {}
    for file, declared in files.items():
        earlier = users.get(file.parent.name, {})
        rules = [*earlier.get("attribute", ()), *declared.get("attribute", ())]
        users[file.parent.name] = earlier | declared | {"attribute": rules}
    declarations = Declarations(users)
    for file, declared in files.items():
        if "target" in declared and file.parent.name in _WITH_OWN_MODULE:
            raise ConfigError(f"{file}: the target of {file.parent.name} is built in. Delete [target].")
        if "target" in declared and declarations.target(file.parent.name) is None:
            raise ConfigError(f"{file}: target.like must name a provider whose own target has parts. Correct it.")
    return declarations


def checked_declaration(file: Path) -> Json:
    try:
        declared = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise ConfigError(f"{file} cannot be read as TOML in UTF-8 ({error}).") from None
    schema = json.loads((FOLDER / "provider.schema.json").read_bytes())
    if fault := best_match(Draft202012Validator(schema).iter_errors(declared)):
        place = f"{fault.json_path.removeprefix('$.')}: " if fault.path else ""
        raise ConfigError(f"{file}: {place}{fault.message}.")
    for table in (*declared.get("target", {}).get("part", ()), *declared.get("attribute", ())):
        try:
            re.compile(table.get("ignore", ""))
        except re.error as error:
            raise ConfigError(f"{file}: ignore is not a regular expression ({error}). Correct it.") from None
        for name in sorted(set(table.get("variables", ())) - target_variables()):
            raise ConfigError(
                f"{file}: a workspace's {name} is never read, since it might be a credential. Delete it, "
                "and give that part no default."
            )
    return declared
