"""Makes policy sets of the folders given with `--policy`.

Folders that need each other load together, as in conftest. The others stay separate sets, so that two teams' helpers
of one name do not meet.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from policysvc.model.errors import BadInput, NoRules, PolicyError
from policysvc.policy.sets.data_files import read_data
from policysvc.policy.sets.files import list_files
from policysvc.policy.sets.hcp_manifest import MANIFESTS
from policysvc.policy.sets.loading import load_policy_set
from policysvc.policy.sets.policy_set import PolicySet, SetSource


def load_folders(
    folders: Sequence[Path],
    namespaces: Sequence[str],
    allowed_builtins: Sequence[str],
    taken: Collection[str],
    region_codes: str | None,
) -> list[PolicySet]:
    listed = [folder for folder in folders if any((folder / file).is_file() for file in MANIFESTS)]
    loose = [folder for folder in folders if folder not in listed]
    if namespaces and not loose:
        raise BadInput("--namespace chooses among conftest policies. Give their folder with --policy.")
    names: dict[Path, str] = {}
    for folder in folders:
        name = folder.resolve().name
        names[folder] = f"{folder}/" if name in (*taken, *names.values()) else name

    def load(first: Path, *others: Path) -> PolicySet:
        name, chosen = "+".join(names[each] for each in (first, *others)), () if first in listed else namespaces
        return load_policy_set(
            SetSource(name, first, others, tuple(chosen), tuple(allowed_builtins), region_codes=region_codes)
        )

    def apart_or_together(own: Sequence[Path], group: Sequence[Path]) -> list[PolicySet]:
        try:
            apart = [load(folder) for folder in own]
        except PolicyError:
            if len(group) < 2:
                raise
            return [load(*group)]
        is_extended = any(_extends(*pair) for pair in permutations(apart, 2))
        if len(group) > 1 and (is_extended or any(policies.undefined_data for policies in apart)):
            with suppress(PolicyError):
                together = load(*group)
                if is_extended or len(together.undefined_data) < len(set().union(*(p.undefined_data for p in apart))):
                    note = f"The folders of policy set {together.name} use each other, so they share rules and data."
                    return [replace(together, warnings=[*together.warnings, note]) if len(own) > 1 else together]
        return apart

    sets = [policies for folder in listed for policies in apart_or_together([folder], [folder, *loose])]
    try:
        sets += apart_or_together(loose, loose)
    except NoRules:
        if not any(len(policies.folders) > 1 for policies in sets):
            raise
    for folder in loose if len(folders) > 1 else ():
        if not any(_is_used(folder, policies, by_choice=bool(namespaces)) for policies in sets):
            raise PolicyError(f"{folder} has no rule, and no rule uses it. Check its files, or leave out its --policy.")
    return sets


def _extends(giver: PolicySet, reader: PolicySet) -> bool:
    """Tell whether `giver` defines something that it has no use for, and that `reader` reads."""
    library = giver.library.packages | reader.library.packages
    offered = {name for dialect in giver.dialects for name in dialect.program.defined} - giver.rules_read
    if any(name[:2] not in library for name in offered & reader.rules_read):
        return True
    with suppress(PolicyError):
        return bool(read_data(giver.folders, reader.data_read - giver.data_read, by_folder=False).files)
    return False


def _is_used(folder: Path, policies: PolicySet, *, by_choice: bool) -> bool:
    """Tell whether a set runs a folder's code or reads its data.

    `by_choice`: --namespace may have left its rules out.
    """
    if folder not in policies.folders:
        return False
    files = {(folder / file).resolve() for file in list_files(folder) if file.endswith(".rego")}
    reads = (reads for dialect in policies.dialects for reads in dialect.program.reads.values())
    running = {(policies.folders[0] / file).resolve() for file in {at.file for each in reads for at in each.places}}
    return bool(files if by_choice else files & running) or bool(
        read_data([folder], policies.data_read, by_folder=False).files
    )
