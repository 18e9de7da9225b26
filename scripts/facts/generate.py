"""Write the generated facts of the providers in policysvc/providers, from the versions in each provider.toml.

python -m scripts.facts.generate [PROVIDER...]
"""

import argparse

from policysvc.providers.generator import generated_files
from policysvc.providers.partitions import PARTITIONS_FILE
from policysvc.providers.schema import FOLDER
from scripts.facts.aws.partitions import partitions_table
from scripts.facts.schemas import PROVIDERS, provider_schema


def files_of(name: str) -> dict[str, str]:
    declared = PROVIDERS[name]
    files = generated_files(declared["source"], {each: provider_schema(name, each) for each in declared["versions"]})
    return files | ({PARTITIONS_FILE: partitions_table()} if name == "aws" else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("providers", nargs="*", metavar="PROVIDER", help="the name of a folder in policysvc/providers")
    names = parser.parse_args().providers or sorted(PROVIDERS)
    if unknown := sorted(set(names) - set(PROVIDERS)):
        parser.error(f"no provider.toml in policysvc/providers for: {', '.join(unknown)}")
    for name in names:
        files = files_of(name)
        (FOLDER / name / "generated").mkdir(exist_ok=True)
        for old in (FOLDER / name / "generated").iterdir():
            old.unlink()
        for path, text in files.items():
            (FOLDER / name / path).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
