"""Compiles folders of policies, of whichever kind they are."""

import os
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from policysvc.model.errors import NoRules, PolicyError
from policysvc.model.report import BUILTIN, Level
from policysvc.model.spelling import did_you_mean
from policysvc.policy.rego.parser import ParsedFile, parse_all
from policysvc.policy.rego.resolve import resolve
from policysvc.policy.rego.syntax import Module, Name
from policysvc.policy.sets.attribute_slips import find_attribute_slips
from policysvc.policy.sets.conftest_dialect import ConftestDialect, conftest_rules
from policysvc.policy.sets.data_files import read_data
from policysvc.policy.sets.dialect import Dialect
from policysvc.policy.sets.files import list_files, read_text
from policysvc.policy.sets.hcp_dialect import HcpDialect, query_module
from policysvc.policy.sets.hcp_manifest import MANIFESTS, read_manifest
from policysvc.policy.sets.library import Library, clashing_packages, making_way, read_library
from policysvc.policy.sets.loading import SetSource
from policysvc.policy.sets.metadata import read_metadata
from policysvc.policy.sets.mistakes import find_mistakes
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.sets.parameters import parameters_read
from policysvc.policy.sets.policy_set import PolicySet, errors_of
from policysvc.policy.sets.program import Compiler
from policysvc.policy.sets.slips import refuse_idle_rules, refuse_library_slips
from policysvc.policy.sets.type_slips import find_type_slips

# What conftest tells a policy about the file that it is testing.
_CONFTEST_DATA = {"file": {"name": "plan.json", "dir": "."}}


def compile_set(source: SetSource) -> PolicySet:
    with errors_of(source.name):
        files = list_files(source.folder)
        texts = _rego_texts(source)
        manifest = next((file for file in MANIFESTS if file in files), None)
        library = Library({})
        library_modules: list[Module] = []
        dialects: Sequence[Dialect]
        if manifest:
            policies = read_manifest(source.folder, manifest)
            parsed = _parse(texts | query_module(policies), source)
            modules = _modules(parsed)
            dialects = [HcpDialect(modules, policies, source.name, _compiler(source, library))]
        else:
            _refuse_inner_manifest(source.folder, files)
            parsed = _parse(texts, source)
            modules = _modules(parsed)
            dialects, library, library_modules = _unlisted_dialects(modules, source)
        programs = [dialect.program for dialect in dialects]
        wanted = {key for program in programs for reads in program.reads.values() for key in reads.data}
        data = read_data(source.folders, wanted, by_folder=bool(manifest), but=manifest)
        if not manifest and any(key[:1] == ("conftest",) for key in wanted):
            data.setdefault("conftest", _CONFTEST_DATA)
        for program in programs:
            program.provide(data)
        refuse_library_slips(programs, library, modules)
        attribute_slips = find_attribute_slips(dialects, modules)
    rules = [rule for dialect in dialects for rule in dialect.rules]
    if source.name == BUILTIN:
        rules.sort(key=lambda rule: rule.name)
    return PolicySet(
        name=source.name,
        folders=source.folders,
        rules=rules,
        dialects=dialects,
        texts=texts,
        v0_files=frozenset(file for file in texts if parsed[file].is_v0),
        data=data,
        library=library,
        parameters=parameters_read(texts.values(), (rule.name for rule in rules)),
        descriptions={
            ".".join(m.package): m.annotations["description"] for m in modules if "description" in m.annotations
        },
        warnings=[
            f"Policy set {source.name} defines data.{package}, which is used in place of policysvc's own."
            for package in library.replaced
        ],
        mistakes=find_mistakes(dialects, [*library_modules, *modules], library),
        type_slips=find_type_slips(dialects),
        attribute_slips=attribute_slips,
    )


def compile_helpers(source: SetSource) -> PolicySet:
    """A folder that has no rule, only code for other sets. It judges nothing, but its tests can run."""
    with errors_of(source.name):
        texts = _rego_texts(source)
        parsed = _parse(texts, source)
        library, _ = _library(_modules(parsed), source)
    v0_files = frozenset(file for file in texts if parsed[file].is_v0)
    return PolicySet(source.name, source.folders, (), (), texts, v0_files, {}, library, {}, {}, ())


def _rego_texts(source: SetSource) -> dict[str, str]:
    """By path from the set's first folder."""
    texts: dict[str, str] = {}
    for folder in source.folders:
        files = [file for file in list_files(folder) if file.endswith(".rego")]
        way = os.path.relpath(folder.resolve(), source.folder.resolve())
        texts |= {name: read_text(source.folder, name) for name in (Path(way, file).as_posix() for file in files)}
    if not texts:
        raise NoRules(f"{source.folder} has no .rego file, tests aside. Give the folder that holds the policies.")
    return texts


def _parse(texts: Mapping[str, str], source: SetSource) -> dict[str, ParsedFile]:
    if source.parser_url:
        from policysvc.policy.rego.sidecar_parser import parse_in_sidecar

        return parse_in_sidecar(texts, source.parser_url)
    return parse_all(texts)


def _modules(parsed: Mapping[str, ParsedFile]) -> list[Module]:
    return resolve({file: each.tree for file, each in parsed.items()})


def _compiler(source: SetSource, library: Library) -> Compiler:
    has_our_findings = bool(library.texts) and "lib.finding" not in library.replaced
    return Compiler(source.allowed_builtins, has_our_findings, not source.parser_url, source.name != BUILTIN)


def _refuse_inner_manifest(folder: Path, files: Sequence[str]) -> None:
    for file in map(PurePosixPath, files):
        if file.name == "policies.hcl":
            raise PolicyError(f"{file} marks an HCP Terraform set below this folder. Give {folder / file.parent}.")


def _unlisted_dialects(own: Sequence[Module], source: SetSource) -> tuple[list[Dialect], Library, list[Module]]:
    """With no manifest, the names of the rules tell their kind."""
    for_conftest = {rule.package for rule in conftest_rules(own)}
    with_findings = {rule.package for each in own for rule in each.rules if rule.name[len(rule.package)] == "findings"}
    native = {package for package in with_findings - for_conftest if package[0] == "rules" and package[1:]}
    library, library_modules = _library(own, source) if native else (Library({}), [])
    modules, compiler = [*library_modules, *own], _compiler(source, library)
    dialects: list[Dialect] = []
    for packages in _compiled_together(native, own, source.name):
        others = native - packages
        dialects.append(NativeDialect([m for m in modules if m.package not in others], packages, source.name, compiler))
    if chosen := _chosen(for_conftest, source.namespaces):
        dialects.append(ConftestDialect(modules, chosen, source.name, compiler))
    if not dialects:
        raise NoRules(
            "no rule was found. Define `findings` in a package rules.<name>, or `deny`, `violation` or `warn` "
            "in any package, or list the queries in policies.hcl."
        )
    if native:
        run_on_request = [module for module in own if module.package not in for_conftest]
        refuse_idle_rules(run_on_request, with_findings, [dialect.program for dialect in dialects])
    return dialects, library, library_modules


def _compiled_together(native: set[Name], own: Sequence[Module], origin: str) -> list[set[Name]]:
    """Our rules that are off by default are a bundle of their own, which OPA need not compile while they are."""
    described = (each for each in own if origin == BUILTIN and each.package in native)
    off = {each.package for each in described if read_metadata(each, origin).rule.level is Level.OFF}
    return [packages for packages in (native - off, off) if packages]


def _chosen(packages: Collection[Name], namespaces: Sequence[str]) -> set[Name]:
    by_name = {".".join(package): package for package in packages}
    chosen = set() if namespaces else set(packages)
    for namespace in namespaces:
        if not (matching := {package for name, package in by_name.items() if fnmatchcase(name, namespace)}):
            hint = did_you_mean(namespace, by_name)
            raise PolicyError(f"the namespace {namespace!r} has no `deny`, `violation` or `warn`. {hint}")
        chosen |= matching
    return chosen


def _library(own: Sequence[Module], source: SetSource) -> tuple[Library, list[Module]]:
    """A set's own package wins over ours, so that a release may add to `data.lib` without breaking anyone."""
    library = read_library(source.region_codes)
    modules = _modules(_parse(library.texts, source))
    if clashing := clashing_packages(modules, own):
        library = making_way(library, clashing)
        modules = _modules(_parse(library.texts, source))
    return library, modules
