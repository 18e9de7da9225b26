"""The list of rules, and the page of one."""

import json

import click

from policysvc.bundled import bundled_path
from policysvc.model.report import Level
from policysvc.model.run import Run
from policysvc.policy.configuration.rulebook import Rulebook
from policysvc.render.terminal import one_line, plain
from policysvc.terraform.plan.model import Json

_COLOURS = {Level.HARD_MANDATORY: "red", Level.ADVISORY: "yellow", Level.OFF: "bright_black"}
_FLAGS = {"workspace": "--workspace", "project": "--project", "tags": "--tag"}


def catalog(rulebook: Rulebook, run: Run) -> list[Json]:
    """List every rule with its level for a run. A set that is scoped to other workspaces is listed too, as off."""
    settings = rulebook.config.rule_settings(run)
    levels = {(rule.origin, rule.name): rule.level for rule in rulebook.rules_for(run)}
    applying = {policies.name for policies in rulebook.sets_for(run)}
    config = rulebook.config

    def awaited(origin: str, rule: str) -> list[str]:
        scopes = [each.scope for each in config.policy_sets if each.name == origin]
        if origin in applying or any(scope.awaits(run) for scope in scopes):
            scopes += [each.scope for each in config.rules if each.rule == rule]
        return sorted({fact for scope in scopes for fact in scope.awaits(run)})

    return [
        {
            "name": rule.name,
            "title": rule.title,
            "level": levels.get((rule.origin, rule.name), Level.OFF),
            "default_level": rule.level,
            "in_scope": policies.name in applying,
            "replaced": policies.name in applying and (rule.origin, rule.name) not in levels,
            "depends_on": awaited(policies.name, rule.name),
            "origin": rule.origin,
            "docs": rule.docs,
            "parameters": dict(settings[rule.name].parameters) if rule.name in settings else {},
        }
        for policies in rulebook.sets
        for rule in policies.rules
    ]


def page_of(entry: Json, rulebook: Rulebook) -> str | None:
    """Return the page that ships with policysvc, or else the description in the package's METADATA."""
    if (entry["docs"] or "").startswith("docs/"):
        return (bundled_path("docs").parent / str(entry["docs"])).read_text(encoding="utf-8")
    descriptions = next(each for each in rulebook.sets if each.name == entry["origin"]).descriptions
    return descriptions.get(f"rules.{entry['name']}") or descriptions.get(entry["name"].rpartition(".")[0])


def as_table(entries: list[Json]) -> str:
    rows = [
        [one_line(entry["name"]), _level(entry), one_line(entry["origin"]), one_line(entry["title"])]
        for entry in entries
    ]
    rows.insert(0, ["RULE", "LEVEL", "ORIGIN", "CHECKS THAT"])
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    lines = [
        f"{name:{widths[0]}}  {click.style(level.ljust(widths[1]), fg=colour)}  {origin:{widths[2]}}  {title}".rstrip()
        for (name, level, origin, title), colour in zip(
            rows, [None, *(_COLOURS.get(entry["level"]) for entry in entries)], strict=True
        )
    ]
    return "\n".join([*lines, "", "`policysvc rules NAME` shows a rule's documentation."])


def as_page(entry: Json) -> str:
    fields = {"level": _level(entry), "origin": entry["origin"], "docs": entry["docs"]}
    fields |= {name: json.dumps(value, ensure_ascii=False) for name, value in entry["parameters"].items()}
    width = max(map(len, fields))
    lines = [
        f"{entry['name']}: {entry['title']}",
        *(f"  {key:{width}}  {text}" for key, text in fields.items() if text),
    ]
    return "\n".join(map(one_line, lines)) + (f"\n\n{plain(entry['page']).rstrip()}" if entry["page"] else "")


def _level(entry: Json) -> str:
    if entry["depends_on"]:
        return f"{entry['level']} (depends on {', '.join(_FLAGS[fact] for fact in entry['depends_on'])})"
    if not entry["in_scope"]:
        return "off (other workspaces)"
    if entry["replaced"]:
        return "off (yours is used)"
    is_default = entry["level"] is entry["default_level"]
    return str(entry["level"]) if is_default else f"{entry['level']} (configured)"
