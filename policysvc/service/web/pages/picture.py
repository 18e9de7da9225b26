"""Lays out the picture of providers, regions and resources. The template turns it into SVG."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import log10
from os.path import commonprefix
from typing import Any

from policysvc.inventory.model import grouped
from policysvc.render.overview import STATES, UNKNOWN_REGION
from policysvc.render.summary import counted

_HEADING = 28
_ROW = 52
_PADDING = 10
_CHARACTER = 7.3  # the width of one in the picture's monospace font
_SMALL_CHARACTER = 6.4  # on a box's second line
_ACTIONS = {
    "delete": "to delete",
    "replace": "to replace",
    "forget": "to forget",
    "create": "to create",
    "update": "to update",
}

_Item = Mapping[str, Any]


@dataclass(frozen=True)
class Column:
    heading: str
    x: int
    width: int

    @property
    def end(self) -> int:
        return self.x + self.width


@dataclass(frozen=True)
class PictureLayout:
    name: str
    width: int
    providers: Column
    regions: Column
    resources: Column | None  # a phone has no room for them, and shows their count beside the region


WIDE = PictureLayout(
    "wide", 1000, Column("Provider", 1, 270), Column("Region and account", 365, 200), Column("Resources", 595, 335)
)
NARROW = PictureLayout("narrow", 350, Column("Provider", 1, 148), Column("Region and account", 173, 158), None)


@dataclass(frozen=True)
class Box:
    column: Column
    middle: float
    label: str
    detail: str  # under the label
    note: str  # beside the detail
    state: str
    title: str
    is_unknown: bool = False
    deletes: bool = False


@dataclass(frozen=True)
class Line:
    path: str
    width: float
    state: str
    title: str
    kind: str  # route, idle (no resource takes it), unknown (so is its region) or crossing


@dataclass(frozen=True)
class Picture:
    layout: PictureLayout
    height: int
    boxes: list[Box]
    lines: list[Line]


def draw(overview: _Item, layout: PictureLayout) -> Picture:
    providers, regions, links = overview["providers"], overview["regions"], overview["links"]
    rows = max(len(providers), len(regions))
    left = dict(zip(_untangled(len(providers), links), _middles(len(providers), rows), strict=True))
    right = _middles(len(regions), rows)

    boxes = _provider_boxes(providers, layout.providers, left) + _region_boxes(regions, layout, right)
    lines = []
    for link in links:
        region = regions[link["region"]]
        path = _curve(layout.providers.end, left[link["provider"]], layout.regions.x, right[link["region"]])
        title = _title(f"{providers[link['provider']]['label']} to {_place(region)}", link)
        lines.append(_line(link, path, title, _route_kind(region) if link["count"] else "idle"))
    for region, middle in zip(regions, right, strict=True):
        if layout.resources and region["count"]:
            boxes.append(_resources_box(region, layout.resources, middle))
            path = _curve(layout.regions.end, middle, layout.resources.x, middle)
            lines.append(_line(region, path, _title(_place(region), region), _route_kind(region)))
    edge = (layout.resources or layout.regions).end
    for crossing in overview["crossings"]:
        start, end = right[crossing["from"]], right[crossing["to"]]
        reach = edge + (layout.width - edge) * (0.65 + 0.6 * abs(end - start) / (rows * _ROW))
        ends = f"{_place(regions[crossing['from']])} to {_place(regions[crossing['to']])}"
        title = f"{counted(crossing['count'], 'reference')} from {ends}"
        path = f"M{edge} {start:g}C{reach:.0f} {start:g} {reach:.0f} {end:g} {edge + 3} {end:g}"
        lines.append(_line(crossing, path, title, "crossing"))
    # Faulty lines come last, so that nothing covers them.
    lines.sort(key=lambda line: STATES.index(line.state))
    return Picture(layout, _HEADING + rows * _ROW, boxes, lines)


def _untangled(count: int, links: Sequence[_Item]) -> list[int]:
    """Return providers in the order of the regions that most of their resources are in."""

    def main_region(provider: int) -> int:
        own = [(-link["count"], link["region"]) for link in links if link["provider"] == provider]
        return int(min(own)[1]) if own else len(links)

    return sorted(range(count), key=main_region)


def _middles(count: int, rows: int) -> list[float]:
    return [round(_HEADING + (index + 0.5) * rows * _ROW / count, 1) for index in range(count)]


def _curve(x1: int, y1: float, x2: int, y2: float) -> str:
    bend = (x1 + x2) / 2
    return f"M{x1} {y1:g}C{bend:g} {y1:g} {bend:g} {y2:g} {x2} {y2:g}"


def _line(item: _Item, path: str, title: str, kind: str) -> Line:
    return Line(path, round(1.5 + 1.5 * log10(item["count"] or 1), 1), item["state"], title, kind)


def _route_kind(region: _Item) -> str:
    return "unknown" if region["label"] == UNKNOWN_REGION else "route"


def _provider_boxes(providers: Sequence[_Item], column: Column, middles: Mapping[int, float]) -> list[Box]:
    split = [_label_and_detail(provider["label"]) for provider in providers]
    notes = list(map(_count, providers))
    labels = shortened_apart((label for label, _ in split), _label_room(column))
    details = shortened_apart((detail for _, detail in split), _detail_room(column, notes))
    return [
        Box(
            column, middles[row], labels[label], details[detail], notes[row], each["state"], _title(each["label"], each)
        )
        for row, (each, (label, detail)) in enumerate(zip(providers, split, strict=True))
    ]


def _label_and_detail(address: str) -> tuple[str, str]:
    """Split a provider's address in two. What sets it apart comes first: its alias, or else its module."""
    module, found, name = f".{address}".rpartition(".provider.")
    if not found:
        return address, ""
    return (module[1:], name) if module and "." not in name else (name, module[1:] or "root module")


def _region_boxes(regions: Sequence[_Item], layout: PictureLayout, middles: Sequence[float]) -> list[Box]:
    column, has_counts = layout.regions, layout.resources is None
    notes = [_count(region) if has_counts else "" for region in regions]
    labels = shortened_apart((region["label"] for region in regions), _label_room(column))
    accounts = shortened_apart((region["account"] for region in regions), _detail_room(column, notes))
    return [
        Box(
            column,
            middle,
            labels[region["label"]],
            accounts[region["account"]],
            note,
            region["state"] if has_counts else "clear",
            _title(_place(region), region),
            is_unknown=region["label"] == UNKNOWN_REGION,
        )
        for region, middle, note in zip(regions, middles, notes, strict=True)
    ]


def _resources_box(region: _Item, column: Column, middle: float) -> Box:
    note = f"{region['flagged']:,} of {region['count']:,}" if region["flagged"] else f"{region['count']:,}"
    types = list(region["types"])
    while len(types) > 1 and len(_listed(types, region["type_count"])) > _label_room(column):
        types.pop()
    return Box(
        column,
        middle,
        shortened(_listed(types, region["type_count"]), _label_room(column)),
        shortened(_changes(region), _detail_room(column, [note])),
        note,
        region["state"],
        _title(_listed(region["types"], region["type_count"]), region),
        deletes=bool(_deleted(region)),
    )


def _listed(types: Sequence[str], total: int) -> str:
    return ", ".join(types) + (f" +{total - len(types)}" if total > len(types) else "")


def _deleted(item: _Item) -> int:
    return int(item["actions"].get("delete", 0))


def _count(item: _Item) -> str:
    kept, deleted = item["count"] - _deleted(item), _deleted(item)
    return " ".join([f"{kept:,}"] * bool(kept or not deleted) + [f"\N{MINUS SIGN}{deleted:,}"] * bool(deleted))


def _changes(item: _Item) -> str:
    if not (actions := item["actions"]):
        return ""
    return ", ".join(f"{actions[name]:,} {words}" for name, words in _ACTIONS.items() if name in actions) or "no change"


def _label_room(column: Column) -> int:
    return int((column.width - 2 * _PADDING) / _CHARACTER)


def _detail_room(column: Column, notes: Sequence[str]) -> int:
    return int((column.width - 2 * _PADDING) / _SMALL_CHARACTER) - max(map(len, notes), default=0) - 1


def _place(region: _Item) -> str:
    return f"{region['label']} ({region['account']})" if region["account"] else str(region["label"])


def _title(subject: str, item: _Item) -> str:
    changes = f" ({_changes(item)})" if _changes(item) else ""
    state = "failed" if item["state"] == "blocking" else item["state"]  # under an advisory task, nothing blocks
    faults = f"; {state}: {', '.join(item['rules'])}" if item["rules"] else ""
    return f"{subject}: {counted(item['count'], 'resource')}{changes}{faults}"


def shortened(label: str, room: int) -> str:
    """Cut a label in its middle. Addresses that share a long start differ at their end, so more of that stays."""
    head = room // 3
    return label if len(label) <= room else f"{label[:head]}…{label[len(label) - (room - head - 1) :]}"


def shortened_apart(labels: Iterable[str], room: int) -> dict[str, str]:
    """Shorten labels and keep them distinct: they show where they differ or, failing that, get a number."""
    alike = grouped((shortened(label, room), label) for label in dict.fromkeys(labels))
    results: dict[str, str] = {}
    for short, group in alike.items():
        start = max(0, len(commonprefix(group)) - room // 3)  # noqa: RUF071 (labels are not paths)
        results |= {label: _from(label, start, room) if group[1:] else short for label in group}
    uses = Counter(results.values())
    for number, (label, short) in enumerate(results.items(), 1):
        if uses[short] > 1:
            results[label] = f"{shortened(short, room - len(str(number)) - 1)}#{number}"
    return results


def _from(label: str, start: int, room: int) -> str:
    rest = f"…{label[start:]}" if start else label
    return rest if len(rest) <= room else f"{rest[: room - 1]}…"
