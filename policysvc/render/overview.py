"""Where a plan's resources land, summed up for the report page. Its size is bounded, however large the plan."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeVar

from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Fact, Provider, Resource
from policysvc.inventory.targets.accounts import account_of
from policysvc.model.report import Drawing, Finding, Report
from policysvc.redaction.secrets import MASK
from policysvc.render.summary import counted, first_few
from policysvc.terraform.plan.model import Json

T = TypeVar("T", bound=Hashable)

MAX_NODES = 48  # providers, and regions
MAX_ROUTES = 2000  # in the table under the picture
MAX_WORKSPACES = 4
MAX_TYPES = 3
MAX_CROSSINGS = 40
MAX_NAMES = 50
MAX_NAME_REGIONS = 20
MAX_LABEL = 200

NO_REGION = "no region"
UNKNOWN_REGION = "region not known"
UNKNOWN_ACCOUNT = "unknown account"
# From best to worst.
STATES = ("clear", "waived", "approved", "advisory", "blocking")


def state_of(finding: Finding) -> str:
    if finding.approval:
        return "approved"
    return "blocking" if finding.blocks else "waived" if finding.waived else "advisory"


def worst(states: Iterable[str]) -> str:
    return max(states, key=STATES.index, default="clear")


class _Node(NamedTuple):
    """A provider, or a region of one account."""

    label: str
    account: str = ""


@dataclass
class _Tally:
    count: int = 0
    actions: Counter[str] = field(default_factory=Counter)
    rules: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by state

    def add(self, resources: Sequence[Resource], findings: Iterable[Finding]) -> None:
        self.count += len(resources)
        self.actions.update(resource.action for resource in resources)
        for finding in findings:
            self.rules[state_of(finding)].add(finding.rule)

    def weight(self) -> tuple[int, int, int]:
        """Return a key that sorts first what most needs to be seen."""
        return -STATES.index(worst(self.rules)), -self.actions["delete"], -self.count

    def document(self) -> Json:
        state = worst(self.rules)
        rules = sorted(self.rules.get(state, ()))[:MAX_NODES]
        return {"count": self.count, "actions": dict(self.actions), "state": state, "rules": rules}


def overview(report: Report, inventory: Inventory, holders: Mapping[str, Sequence[Json]] | None = None) -> Json:
    """Return the report page's picture and table of names.

    `holders` says, by address, who has the resource's name in other workspaces.
    """
    survey = _Survey(report, inventory)
    return {**survey.picture(), "names": survey.names(holders or {})}


class _Survey:
    def __init__(self, report: Report, inventory: Inventory) -> None:
        self._report = report
        self._inventory = inventory
        self._drawn_as = {rule.name: rule.drawn_as for rule in report.rules}
        self._masked = cache(inventory.secrets.in_own_words.mask)
        regions = [each.region.value for each in inventory.providers] + [
            each.region.value for each in inventory.resources
        ]
        self._region_labels = _labels_apart(filter(None, regions), self._masked)
        self._findings: dict[str, list[Finding]] = defaultdict(list)
        for finding in report.findings:
            for address in finding.addresses:
                self._findings[address].append(finding)

    def picture(self) -> Json:
        inventory = self._inventory
        listed = [each for each in inventory.providers if each.declared or each.used]
        accounts = self._accounts([*listed, *inventory.resources])
        homes = {each.address: _Node(home, accounts[each]) for each in listed if (home := self._home(each))}
        places = {each: _Node(self._place(each), accounts[each]) for each in inventory.resources}
        routes: dict[tuple[str, _Node], list[Resource]] = defaultdict(list, {home: [] for home in homes.items()})
        for resource, place in places.items():
            routes[resource.provider.address, place].append(resource)
        providers: dict[_Node, _Tally] = defaultdict(_Tally)
        regions: dict[_Node, _Tally] = defaultdict(_Tally)
        for provider in listed:
            providers[_Node(provider.address)].add((), self._about(provider.address))
        for (address, region), resources in routes.items():
            findings = [finding for resource in resources for finding in self._about(resource.address)]
            providers[_Node(address)].add(resources, findings)
            regions[region].add(resources, findings)

        provider_nodes, region_nodes = _nodes(providers, "providers"), _region_nodes(regions)
        links: dict[tuple[_Node, _Node], _Tally] = defaultdict(_Tally)
        residents: dict[_Node, list[Resource]] = {node: [] for node in region_nodes.values()}
        blocks = {node: _Tally() for node in provider_nodes.values()}
        for (address, region), resources in routes.items():
            about = [address] if homes.get(address) == region else []
            about += [resource.address for resource in resources]
            misplaced = (f for each in about for f in self._about(each) if self._drawn_as.get(f.rule) is Drawing.ROUTE)
            start, end = provider_nodes[_Node(address)], region_nodes[region]
            links[start, end].add(resources, misplaced)
            blocks[start].add(resources, ())
            residents[end] += resources
        for own, node in provider_nodes.items():
            blocks[node].add((), self._about(own.label))

        left, right = list(blocks), list(residents)
        rows = {node: row for row, node in enumerate(right)}
        return {
            "providers": [{"label": node.label[:MAX_LABEL], **tally.document()} for node, tally in blocks.items()],
            "regions": [self._region(node, resources) for node, resources in residents.items()],
            "links": [
                {"provider": left.index(provider), "region": rows[region], **tally.document()}
                for (provider, region), tally in sorted(links.items())
            ],
            "routes": [
                {
                    "provider": address[:MAX_LABEL],
                    "account": region.account[:MAX_LABEL],
                    "region": region.label[:MAX_LABEL],
                    "count": len(routes[address, region]),
                    "deleted": sum(resource.action == "delete" for resource in routes[address, region]),
                }
                for address, region in sorted(routes)[:MAX_ROUTES]
            ],
            "omitted_routes": max(0, len(routes) - MAX_ROUTES),
            "crossings": self._crossings({resource: rows[region_nodes[place]] for resource, place in places.items()}),
        }

    def names(self, elsewhere: Mapping[str, Sequence[Json]]) -> Json:
        contested = [finding for finding in self._report.findings if finding.name is not None]
        contested.sort(key=lambda finding: (-STATES.index(state_of(finding)), -len(finding.addresses)))
        rows = [(finding, holders) for finding in contested if (holders := self._resources(finding))]
        spread = [Counter(map(self._column, holders)) for _, holders in rows[:MAX_NAMES]]
        rivals = [self._rivals(finding, elsewhere) for finding, _ in rows[:MAX_NAMES]]
        theirs = [Counter(column for _, _, column in each) for each in rivals]
        use = Counter(region for counts in (*spread, *theirs) for region in counts)
        shown = sorted((region for region, _ in use.most_common(MAX_NAME_REGIONS)), key=_drawing_order)
        has_others = len(use) > len(shown)

        def cells(counts: Counter[str]) -> list[int]:
            listed = [counts[region] for region in shown]
            return listed + [counts.total() - sum(listed)] * has_others

        return {
            "regions": [region[:MAX_LABEL] for region in shown] + ["elsewhere"] * has_others,
            "rows": [
                {
                    "name": self._name(finding, holders),
                    "type": holders[0].type[:MAX_LABEL],
                    "rule": finding.rule,
                    "state": state_of(finding),
                    "counts": cells(spread[row]),
                    "others": cells(theirs[row]),
                    "workspaces": first_few(sorted({name for name, _, _ in rivals[row]}), MAX_WORKSPACES),
                }
                for row, (finding, holders) in enumerate(rows[:MAX_NAMES])
            ],
            "omitted": len(rows) - len(spread),
        }

    def _rivals(self, finding: Finding, elsewhere: Mapping[str, Sequence[Json]]) -> set[tuple[str, str, str]]:
        """Return the workspace, address and column of each holder that the finding's evidence names."""
        evidence = [set(line.replace(",", " ").split()) for line in finding.evidence]
        return {
            (
                self._masked(holder["workspace"])[:MAX_LABEL],
                holder["address"],
                self._their_column(holder["region"] or NO_REGION),
            )
            for address in finding.addresses
            for holder in elsewhere.get(address, ())
            if any({*holder["workspace"].split(), *holder["address"].split()} <= words for words in evidence)
        }

    def _their_column(self, region: str) -> str:
        """Return the column for another workspace's region.

        The ledger gives a secret region as a mask only if it is not that of our resource.
        """
        label = self._region_labels.get(region) or self._masked(region)
        return f"another {MASK}" if label == MASK and region not in self._region_labels else label

    def _accounts(self, things: Iterable[Provider | Resource]) -> dict[Provider | Resource, str]:
        """Return the label of each one's account.

        Accounts that cannot be named are numbered, unless provably the same.
        """
        facts: dict[Provider | Resource, Fact | None] = {}
        for thing in things:
            provider = thing.provider if isinstance(thing, Resource) else thing
            fact = account_of(thing, self._inventory.facts) if isinstance(thing, Resource) else thing.account
            is_of_cloud = fact.value or provider.has_regions
            facts[thing] = fact.comparable(provider.address) if is_of_cloud else None
        labels = _labels_apart(
            facts.values(), lambda it: self._masked(it.value) if it and it.value else UNKNOWN_ACCOUNT if it else ""
        )
        return {thing: labels[each] for thing, each in facts.items()}

    def _region(self, node: _Node, resources: Sequence[Resource]) -> Json:
        whole = _Tally()
        types: dict[str, _Tally] = defaultdict(_Tally)
        for resource in resources:
            whole.add([resource], self._about(resource.address))
            types[resource.type].add([resource], self._about(resource.address))
        leading = sorted(types, key=lambda kind: (types[kind].weight(), kind))[:MAX_TYPES]
        return {
            "label": node.label[:MAX_LABEL],
            "account": node.account[:MAX_LABEL],
            **whole.document(),
            "flagged": sum(resource.address in self._findings for resource in resources),
            "types": [kind[:MAX_LABEL] for kind in leading],
            "type_count": len(types),
        }

    def _crossings(self, rows: Mapping[Resource, int]) -> list[Json]:
        crossings: dict[tuple[int, int], _Tally] = defaultdict(_Tally)
        for finding in self._report.findings:
            if self._drawn_as.get(finding.rule) is Drawing.CROSSING:
                match [rows.get(resource) for resource in self._resources(finding)]:
                    case [int(start), int(end)] if start != end:
                        crossings[start, end].add(self._resources(finding)[:1], [finding])
        leading = sorted(crossings, key=lambda ends: (crossings[ends].weight(), ends))[:MAX_CROSSINGS]
        return [{"from": start, "to": end, **crossings[start, end].document()} for start, end in leading]

    def _about(self, address: str) -> Sequence[Finding]:
        return self._findings.get(address, ())

    def _resources(self, finding: Finding) -> list[Resource]:
        things = map(self._inventory.by_address.get, finding.addresses)
        return [thing for thing in things if isinstance(thing, Resource)]

    def _name(self, finding: Finding, holders: Iterable[Resource]) -> str:
        is_sensitive = any(map(self._inventory.names.is_sensitive, holders))
        return MASK if is_sensitive else self._masked(finding.name or "")[:MAX_LABEL]

    def _place(self, resource: Resource) -> str:
        if resource.region.value:
            return self._region_labels[resource.region.value]
        return UNKNOWN_REGION if resource.regional else NO_REGION

    def _home(self, provider: Provider) -> str | None:
        return self._region_labels[provider.region.value] if provider.region.value else None

    def _column(self, resource: Resource) -> str:
        """Return a resource's column in the table of names.

        A global name clashes because it is created through two regions' providers, so show those.
        """
        place = self._place(resource)
        return (self._home(resource.provider) or place) if place == NO_REGION else place


def _labels_apart(values: Iterable[T], label_of: Callable[[T], str]) -> dict[T, str]:
    """Give each value a label of its own.

    Values that share a label are numbered in the order given, which says nothing about a secret one.
    """
    alike: dict[str, list[T]] = defaultdict(list)
    for each in dict.fromkeys(values):
        alike[label_of(each)].append(each)
    return {
        each: f"{label} {number}" if len(group) > 1 else label
        for label, group in alike.items()
        for number, each in enumerate(group, 1)
    }


def _region_nodes(tallies: Mapping[_Node, _Tally]) -> dict[_Node, _Node]:
    """Return the node that is drawn for each region.

    Past the limit, each region's accounts share a node before any region is left out.
    """
    if len(tallies) <= MAX_NODES:
        return _nodes(tallies, "regions")
    accounts = Counter(node.label for node in tallies)
    shared = {
        node: _Node(node.label, counted(accounts[node.label], "account")) if accounts[node.label] > 1 else node
        for node in tallies
    }
    urgent_last = sorted(tallies, key=lambda node: tallies[node].weight(), reverse=True)
    drawn = _nodes({shared[node]: tallies[node] for node in urgent_last}, "regions")
    order = list(drawn)
    return {node: drawn[shared[node]] for node in sorted(tallies, key=lambda node: order.index(shared[node]))}


def _nodes(tallies: Mapping[_Node, _Tally], plural: str) -> dict[_Node, _Node]:
    """Return the node that is drawn for each, in drawing order. Past the limit, the least urgent share one."""
    ranked = sorted(tallies, key=lambda node: (tallies[node].weight(), node.label != UNKNOWN_REGION, node))
    kept = ranked if len(ranked) <= MAX_NODES else ranked[: MAX_NODES - 1]
    rest = ranked[len(kept) :]
    kept = sorted(kept, key=lambda node: (not node.account, node.account, _drawing_order(node.label)))
    return {node: node for node in kept} | dict.fromkeys(rest, _Node(f"{len(rest):,} more {plural}"))


def _drawing_order(label: str) -> tuple[bool, str]:
    return label in (NO_REGION, UNKNOWN_REGION), label
