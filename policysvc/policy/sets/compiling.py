"""Compiles folders of policies, of whichever kind they are. A check whose sets are cached never imports this."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from policysvc.model.errors import NoRules, PolicyError
from policysvc.model.report import BUILTIN, Level, Rule
from policysvc.model.spelling import did_you_mean
from policysvc.policy.opa.bundle import Bundle
from policysvc.policy.rego import syntax
from policysvc.policy.rego.link import Linked
from policysvc.policy.rego.parser import CompileError, ParsedFile, check, parse_all, parse_in_sidecar
from policysvc.policy.rego.program import Program, Twin, in_users_terms, place_of_row
from policysvc.policy.rego.reads import Name, Step, overlap
from policysvc.policy.rego.resolve import resolve
from policysvc.policy.rego.syntax import RegoModule
from policysvc.policy.rego.tracing import Projections, RuleIndex
from policysvc.policy.sets.conftest_dialect import ConftestDialect
from policysvc.policy.sets.data_files import read_data
from policysvc.policy.sets.dialect import Dialect
from policysvc.policy.sets.files import list_files, read_text
from policysvc.policy.sets.hcp_dialect import HcpDialect
from policysvc.policy.sets.hcp_manifest import MANIFESTS, ListedPolicy, read_manifest
from policysvc.policy.sets.library import Library, read_library
from policysvc.policy.sets.lint import lint, refuse_idle_rules
from policysvc.policy.sets.metadata import misspelt_keys, read_metadata
from policysvc.policy.sets.native_dialect import NativeDialect
from policysvc.policy.sets.policy_set import Parameters, PolicySet, SetSource, errors_of
from policysvc.policy.unknowns.twin import write_twin

FORBIDDEN_BUILTINS = ("http.send", "net.lookup_ip_addr", "opa.runtime")
MAX_ERRORS = 3

# What conftest tells a policy about the file that it is testing.
_CONFTEST_DATA = {"file": {"name": "plan.json", "dir": "."}}
_CONFTEST_RULE = re.compile(r"(deny|violation|warn)((?:_[a-zA-Z0-9]+)*)")
_MANIFEST_PACKAGE = "policysvc_manifest"
# Where packages of our library go to make way for a set's own.
_ASIDE = "policysvc_lib"
_SUBJECTS = ("resources", "data_sources", "providers", "module_calls", "provider_constraints", "variables", "outputs")
_PROJECTIONS: Projections = {("lib", "finding", "_addresses"): {(key, Step.ANY): "address" for key in _SUBJECTS}}
_PARAMETER_USE = re.compile(r'\b(parameter|ignores)\((?:\s*"([^"]+)"\s*,\s*"([^"]+)")?|\bparameters\b')


class Compiler(NamedTuple):
    """The settings with which one set's rules become programs."""

    allowed_builtins: Collection[str] = ()
    has_our_findings: bool = False  # data.lib.finding is the library's own
    has_opa_program: bool = True
    writes_twin: bool = True  # the built-in rules see to unknown values themselves

    def compile(self, rules: Sequence[syntax.RuleDefinition], queries: Mapping[str, syntax.Ref]) -> Program:
        linked = Linked(rules, queries)
        forbidden = set(FORBIDDEN_BUILTINS) - set(self.allowed_builtins)
        errors = check(Bundle.of("unloaded", linked.body, {}).module, forbidden) if self.has_opa_program else ()
        if lines := list(dict.fromkeys(_explain(error, linked) for error in errors)):
            raise PolicyError(" ".join(lines[:MAX_ERRORS]))
        index = RuleIndex(rules, _PROJECTIONS if self.has_our_findings else {})
        reads = {name: index.reads(query) for name, query in queries.items()}
        twin = Twin(*write_twin(rules, queries, reads, self.has_our_findings)) if self.writes_twin else None
        return Program(linked.body, linked.rows, set(index.by_name), reads, twin)


def _explain(error: CompileError, linked: Linked) -> str:
    message = in_users_terms(" ".join(error.message.split()), linked.rows)
    if (function := message.removeprefix("undefined function ")) == "data.lib.agreements.failures":
        message += '. Call ties.failures(resource, {"region"}) of data.lib.ties, or the same with "account"'
    elif function.startswith("data."):
        message += ". If another folder defines it, give that too, with --policy or in the policy_set's libraries"
    return f"{place_of_row(error.row, linked.rows)}: {message}."


def compile_set(source: SetSource) -> PolicySet:
    with errors_of(source.name):
        files = list_files(source.folder)
        texts, rego_files = _read_rego(source)
        manifest = next((file for file in MANIFESTS if file in files), None)
        library = Library({})
        library_modules: list[RegoModule] = []
        dialects: Sequence[Dialect]
        if manifest:
            policies = read_manifest(source.folder, manifest)
            parsed = _parse(texts | _query_module(policies), source)
            modules = _modules(parsed)
            dialects = [_hcp_dialect(modules, policies, source.name, _compiler(source, library))]
        else:
            _refuse_inner_manifest(source.folder, files)
            parsed = _parse(texts, source)
            modules = _modules(parsed)
            dialects, library, library_modules = _unlisted_dialects(modules, source)
        programs = [dialect.program for dialect in dialects]
        wanted = {key for program in programs for reads in program.reads.values() for key in reads.data}
        data, data_files = read_data(source.folders, wanted, by_folder=bool(manifest), but=manifest)
        if not manifest and any(key[:1] == ("conftest",) for key in wanted):
            data.setdefault("conftest", _CONFTEST_DATA)
        for program in programs:
            program.provide(data)
        diagnostics = lint(dialects, modules, library, library_modules)
    rules = [rule for dialect in dialects for rule in dialect.rules]
    if source.name == BUILTIN:
        rules.sort(key=lambda rule: rule.name)
    native_rules = {f"rules.{rule.name}" for each in dialects if isinstance(each, NativeDialect) for rule in each.rules}
    native = {module.package for module in modules if ".".join(module.package) in native_rules}
    warnings = [
        f"Policy set {source.name} defines data.{package}, which is used in place of policysvc's own."
        for package in library.replaced
    ]
    warnings += (warning for module in _described(modules, native) for warning in misspelt_keys(module))
    return PolicySet(
        name=source.name,
        folders=source.folders,
        rules=rules,
        dialects=dialects,
        texts=texts,
        v0_files=frozenset(file for file in texts if parsed[file].is_v0),
        data=data,
        library=library,
        parameters=_parameters_read(texts.values(), (rule.name for rule in rules)),
        descriptions={
            ".".join(m.package): m.annotations["description"] for m in modules if "description" in m.annotations
        },
        warnings=warnings,
        diagnostics=diagnostics,
        files=[*rego_files, *([source.folder / manifest] if manifest else []), *data_files],
    )


def compile_helpers(source: SetSource) -> PolicySet:
    """Compile a folder that has no rule, only code for other sets. It judges nothing, but its tests can run."""
    with errors_of(source.name):
        texts, _ = _read_rego(source)
        parsed = _parse(texts, source)
        library, _ = _library(_modules(parsed), source)
    v0_files = frozenset(file for file in texts if parsed[file].is_v0)
    return PolicySet(source.name, source.folders, (), (), texts, v0_files, {}, library, {}, {}, ())


def _read_rego(source: SetSource) -> tuple[dict[str, str], list[Path]]:
    """Return the Rego texts by path from the set's first folder, and the files that they came from."""
    paths: list[Path] = []
    texts: dict[str, str] = {}
    for folder in source.folders:
        files = [file for file in list_files(folder) if file.endswith(".rego")]
        paths += (folder / file for file in files)
        way = os.path.relpath(folder.resolve(), source.folder.resolve())
        texts |= {name: read_text(source.folder, name) for name in (Path(way, file).as_posix() for file in files)}
    if not texts:
        raise NoRules(f"{source.folder} has no .rego file, tests aside. Give the folder that holds the policies.")
    return texts, paths


def _parse(texts: Mapping[str, str], source: SetSource) -> dict[str, ParsedFile]:
    if source.parser_url:
        return parse_in_sidecar(texts, source.parser_url)
    return parse_all(texts)


def _modules(parsed: Mapping[str, ParsedFile]) -> list[RegoModule]:
    return resolve({file: each.tree for file, each in parsed.items()})


def _compiler(source: SetSource, library: Library) -> Compiler:
    has_our_findings = bool(library.texts) and "lib.finding" not in library.replaced
    return Compiler(source.allowed_builtins, has_our_findings, not source.parser_url, source.name != BUILTIN)


def _refuse_inner_manifest(folder: Path, files: Sequence[str]) -> None:
    for file in map(PurePosixPath, files):
        if file.name == "policies.hcl":
            raise PolicyError(f"{file} marks an HCP Terraform set below this folder. Give {folder / file.parent}.")


def _unlisted_dialects(own: Sequence[RegoModule], source: SetSource) -> tuple[list[Dialect], Library, list[RegoModule]]:
    """Compile a set without a manifest, in which the names of the rules tell their kind."""
    for_conftest = {rule.package for rule in _conftest_rules(own)}
    with_findings = {rule.package for each in own for rule in each.rules if rule.name[len(rule.package)] == "findings"}
    native = {package for package in with_findings - for_conftest if package[0] == "rules" and package[1:]}
    library, library_modules = _library(own, source) if native else (Library({}), [])
    modules, compiler = [*library_modules, *own], _compiler(source, library)
    dialects: list[Dialect] = []
    for packages in _compiled_together(native, own, source.name):
        others = native - packages
        dialects.append(
            _native_dialect([m for m in modules if m.package not in others], packages, source.name, compiler)
        )
    if chosen := _chosen(for_conftest, source.namespaces):
        dialects.append(_conftest_dialect(modules, chosen, source.name, compiler))
    if not dialects:
        raise NoRules(
            "no rule was found. Define `findings` in a package rules.<name>, or `deny`, `violation` or `warn` "
            "in any package, or list the queries in policies.hcl."
        )
    if native:
        run_on_request = [module for module in own if module.package not in for_conftest]
        refuse_idle_rules(run_on_request, with_findings, [dialect.program for dialect in dialects])
    return dialects, library, library_modules


def _native_dialect(
    modules: Sequence[RegoModule], packages: Collection[Name], origin: str, compiler: Compiler
) -> Dialect:
    described = _described(modules, packages)
    metadata = [read_metadata(module, origin) for module in described]
    queries = {
        each.rule.name: syntax.data_ref((*module.package, "findings"), module.place)
        for each, module in zip(metadata, described, strict=True)
    }
    return NativeDialect(compiler.compile([rule for module in modules for rule in module.rules], queries), metadata)


def _described(modules: Sequence[RegoModule], packages: Collection[Name]) -> list[RegoModule]:
    """Return one module for each package: the one with the METADATA, where a package spans several files."""
    return [
        max((each for each in modules if each.package == package), key=lambda each: bool(each.annotations))
        for package in sorted(packages)
    ]


def _conftest_rules(modules: Sequence[RegoModule]) -> list[syntax.RuleDefinition]:
    return [
        rule
        for module in modules
        for rule in module.rules
        if _CONFTEST_RULE.fullmatch(rule.name[len(module.package)]) and not rule.branches[0].parameters
    ]


def _conftest_dialect(
    modules: Sequence[RegoModule], packages: Collection[Name], origin: str, compiler: Compiler
) -> Dialect:
    definitions = [rule for module in modules for rule in module.rules]
    excepting = {rule.package for rule in definitions if rule.name[len(rule.package)] == "exception"}
    queries: dict[str, syntax.Ref] = {}
    exceptions: dict[str, str] = {}
    rules = []
    for rule in _conftest_rules([module for module in modules if module.package in packages]):
        path = rule.name[: len(rule.package) + 1]
        if (name := ".".join(path)) in queries:
            continue
        queries[name] = syntax.data_ref(path, rule.place)
        level = Level.ADVISORY if path[-1].startswith("warn") else Level.SOFT_MANDATORY
        rules.append(Rule(name, f"{path[-1]} in {rule.place.file}", level, origin))
        if rule.package in excepting:
            exceptions[name] = ".".join((*rule.package, "exception"))
            queries[exceptions[name]] = syntax.data_ref((*rule.package, "exception"), rule.place)
    program = compiler.compile(definitions, queries)
    return ConftestDialect(program, _with_check_counts(rules, program, definitions), exceptions)


def _query_module(policies: Sequence[ListedPolicy]) -> dict[str, str]:
    """Write a manifest's queries as a Rego file, each on its policy's line so that errors point into the manifest."""
    lines = [f"package {_MANIFEST_PACKAGE}"] + [""] * max(policy.place.line for policy in policies)
    for index, policy in enumerate(policies):
        lines[policy.place.line - 1] += f" q{index} := ({policy.query.strip()})"
    return {policies[0].place.file: "\n".join(lines)}


def _hcp_dialect(
    modules: Sequence[RegoModule], policies: Sequence[ListedPolicy], origin: str, compiler: Compiler
) -> Dialect:
    definitions = [rule for module in modules for rule in module.rules if module.package != (_MANIFEST_PACKAGE,)]
    manifest = next(module for module in modules if module.package == (_MANIFEST_PACKAGE,))
    terms = {rule.name[-1]: rule.branches[0].value for rule in manifest.rules}
    queries = {}
    for index, policy in enumerate(policies):
        term = terms[f"q{index}"]
        if isinstance(term, syntax.Ref) and term.head == syntax.DATA:
            wanted = syntax.constant_prefix(term.path)
            if not any(overlap(wanted, rule.name) for rule in definitions):
                raise policy.bad_query("names no rule in this set", "Check its package and rule name")
        queries[policy.name] = syntax.Ref(term, (), policy.place)
    program = compiler.compile(definitions, queries)
    rules = (Rule(policy.name, policy.description or policy.query, policy.level, origin) for policy in policies)
    return HcpDialect(program, _with_check_counts(rules, program, definitions), policies)


def _with_check_counts(
    rules: Iterable[Rule], program: Program, definitions: Iterable[syntax.RuleDefinition]
) -> list[Rule]:
    """Mark each rule whose results come from several definitions: its own, or a helper's."""
    counts = Counter(
        rule.name
        for rule in definitions
        for branch in rule.branches
        if not rule.is_default and not (isinstance(branch.value, syntax.Scalar) and type(branch.value.value) is bool)
    )
    repeated = {name for name, count in counts.items() if count > 1}
    return [replace(rule, has_many_checks=bool(repeated & program.reads[rule.name].rules)) for rule in rules]


def _compiled_together(native: set[Name], own: Sequence[RegoModule], origin: str) -> list[set[Name]]:
    """Group native packages into bundles.

    Our rules that are off by default are a bundle of their own, which OPA need not compile while they are.
    """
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


def _library(own: Sequence[RegoModule], source: SetSource) -> tuple[Library, list[RegoModule]]:
    """Return `data.lib` as a set sees it.

    A set's own package wins over ours, so that a release may add to `data.lib` without breaking anyone.
    """
    library = read_library(source.region_codes)
    modules = _modules(_parse(library.texts, source))
    if clashing := _clashing_packages(modules, own):
        library = _making_way(library, clashing)
        modules = _modules(_parse(library.texts, source))
    return library, modules


def _clashing_packages(ours: Sequence[RegoModule], theirs: Sequence[RegoModule]) -> set[Name]:
    packages = {module.package for module in theirs}
    names = {rule.name for module in theirs for rule in module.rules if overlap(rule.name, ("lib",))}
    return {
        module.package
        for module in ours
        if module.package in packages or any(overlap(name, rule.name) for rule in module.rules for name in names)
    }


def _making_way(library: Library, packages: Collection[Name]) -> Library:
    """Move our packages of these names aside, where the rest of the library still finds them."""
    replaced = tuple(sorted(".".join(package) for package in packages))
    mention = re.compile(rf"\b(package |data\.)lib\.({'|'.join(package[1] for package in packages)})\b")
    return Library({file: mention.sub(rf"\1{_ASIDE}.\2", text) for file, text in library.texts.items()}, replaced)


def _parameters_read(texts: Iterable[str], rules: Iterable[str]) -> dict[str, Parameters]:
    """Return the parameters that each rule reads, or nothing if any is read under a name that is not spelt out."""
    # These let a misspelt parameter in policysvc.hcl be an error.
    uses = [use for text in texts for use in _PARAMETER_USE.findall(re.sub(r"(?m)^\s*#.*", "", text))]
    if not all(rule for _, rule, _ in uses):
        return {}
    return {
        rule: Parameters(
            {name for _, owner, name in uses if owner == rule},
            {name for function, owner, name in uses if owner == rule and function == "ignores"},
        )
        for rule in rules
    }
