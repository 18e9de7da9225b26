"""A replay's result, for a terminal and for a pull request."""

from collections.abc import Callable, Iterator

from policysvc.render.markdown import MAX_CHARACTERS, code, escape
from policysvc.render.summary import counted, first_few, shortened
from policysvc.render.terminal import one_line
from policysvc.terraform.plan.model import Json

_HEADINGS = {
    "newly_failing": "Would newly fail",
    "newly_passing": "Would newly pass",
    "failing_for_more": "Fail already, and would for more rules",
}
_WORKSPACES_A_RULE = 20
_MESSAGE_LENGTH = 300


def as_text(result: Json) -> str:
    paragraphs = []
    for heading, rule, count, runs in _groups(result):
        lines = (f"{_place(run)} {run['run_id']}: {_message(run, rule)}" for run in runs)
        listed = (f"  {one_line(line)}" for line in first_few(lines, _WORKSPACES_A_RULE))
        paragraphs.append("\n".join([f"{heading}: {one_line(rule)}, {count}", *listed]))
    return "\n\n".join([*paragraphs, *_notes(result, one_line), _total(result)]) + "\n"


def as_markdown(result: Json) -> str:
    """Write the result without links: a report's link is its key, and a pull request has more readers than a run."""
    sections, size = ["## policysvc replay", _total(result)], 0
    for heading, rule, count, runs in _groups(result):
        lines = (f"{code(_place(run))} {code(run['run_id'])}: {escape(_message(run, rule))}" for run in runs)
        section = f"### {heading}: {code(rule)}, {count}"
        listed = "\n".join(f"- {line}" for line in first_few(lines, _WORKSPACES_A_RULE))
        size += len(listed)
        sections.append(f"{section}\n\n{listed}" if size < MAX_CHARACTERS * 0.8 else section)
    return "\n\n".join([*sections, *_notes(result, escape)]) + "\n"


def _groups(result: Json) -> Iterator[tuple[str, str, str, list[Json]]]:
    """Yield each rule whose verdicts change, with the latest such run of each workspace."""
    for change, heading in _HEADINGS.items():
        for group in (each for each in result["by_rule"] if each["change"] == change):
            latest = {_place(run): run for run in result[change] if group["rule"] in run["rules"]}
            count = f"{counted(group['runs'], 'run')} in {counted(len(latest), 'workspace')}"
            yield heading, group["rule"], count, [latest[place] for place in sorted(latest)]


def _total(result: Json) -> str:
    changes = f"{len(result['newly_failing']):,} would newly fail, and {len(result['newly_passing']):,} newly pass"
    not_kept = f" {counted(result['not_kept'], 'other run')} had no kept plan." if result["not_kept"] else ""
    return f"Replayed {counted(result['replayed'], 'run')}: {changes}.{not_kept}"


def _notes(result: Json, as_text: Callable[[str], str]) -> Iterator[str]:
    if unchecked := result["unchecked_runs"]:
        listed = ", ".join(f"{rule} ({counted(count, 'run')})" for rule, count in unchecked.items())
        yield as_text(f"Rules that would newly leave something unchecked: {listed}.")
    if result["unsure"]:
        listed = ", ".join(first_few((f"{_place(run)} {run['run_id']}" for run in result["unsure"]), 5))
        yield as_text(f"These verdicts depend on a secret that was not kept, so their replay may be wrong: {listed}.")
    yield from map(as_text, result["notes"])


def _place(run: Json) -> str:
    return f"{run['organization']}/{run['workspace']}"


def _message(run: Json, rule: str) -> str:
    return shortened(str(run["messages"][rule] or "it was blocked by this rule"), _MESSAGE_LENGTH)
