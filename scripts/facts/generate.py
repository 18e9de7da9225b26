"""Write the generated facts of the providers in policysvc/providers, from the versions in each provider.toml.

    python -m scripts.facts.generate [PROVIDER...]

A provider whose provider.toml has a `probe_block` is also asked for its import ids, against the loopback stand-ins.
A provider may have a source of its own, which runs last: `add_facts(provider, facts)` in scripts/facts/NAME/source.py.
"""

import argparse
import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from policysvc.providers.generator.files import generated_files, write_generated
from policysvc.providers.generator.provider import LOG_ERRORS, InstalledProvider, Printed
from policysvc.providers.keys import GENERATED_FILE, WRITTEN_FILE, Identities, coverage
from policysvc.providers.schema import FOLDER, SCHEMA_FILE, Schema
from scripts import cloud_stand_ins
from scripts.facts.schemas import PROVIDERS, provider_schema, terraform
from tests.support.programs import CACHE


def installed(name: str) -> InstalledProvider:
    declared = PROVIDERS[name]
    schemas = {version: provider_schema(name, version) for version in declared["versions"]}
    return InstalledProvider(name, declared["source"], schemas, partial(_answer, name), declared.get("probe_block"))


def files_of(name: str) -> dict[str, str]:
    has_source = (Path(__file__).parent / name / "source.py").exists()
    own_sources = [import_module(f"scripts.facts.{name}.source").add_facts] if has_source else []
    return generated_files(installed(name), own_sources)


def _answer(name: str, configuration: str, arguments: Sequence[str]) -> Printed:
    """What Terraform prints against the stand-ins. It is kept until the question, the version or they change."""
    question = (PROVIDERS[name]["versions"][0], configuration, arguments, Path(cloud_stand_ins.__file__).read_text())
    cached = CACHE / f"printed-{name}-{hashlib.sha256(repr(question).encode()).hexdigest()[:16]}.json"
    if not cached.exists():
        with tempfile.TemporaryDirectory() as home, cloud_stand_ins.clouds(Path(home), with_aws=False) as environment:
            printed = terraform(name, configuration, list(arguments), environment | LOG_ERRORS | {"GOGC": "400"})
        unfinished = cached.with_suffix(f".{os.getpid()}")
        unfinished.write_text(json.dumps(printed))
        unfinished.replace(cached)
    return Printed(*json.loads(cached.read_text()))


def _row_count(file: Path) -> int:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return sum(not line.startswith(("#", "type\t")) for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("providers", nargs="*", metavar="PROVIDER", help="the name of a folder in policysvc/providers")
    names = parser.parse_args().providers or sorted(PROVIDERS)
    if unknown := sorted(set(names) - set(PROVIDERS)):
        parser.error(f"no provider.toml in policysvc/providers for: {', '.join(unknown)}")
    for name in names:
        write_generated(FOLDER / name, files_of(name))
        generated, written = (_row_count(FOLDER / name / file) for file in (GENERATED_FILE, WRITTEN_FILE))
        counts = coverage(Identities(), Schema(FOLDER / name / SCHEMA_FILE).resource_types)
        print(f"{name}: {counts}; {generated} rows generated, {written} written")


if __name__ == "__main__":
    main()
