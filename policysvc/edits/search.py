"""Finds the edits that would meet the rules' remedies, and chooses the few that mend the most and break nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property, reduce
from itertools import islice
from operator import or_

from policysvc.edits.argument_edits import ArgumentEdits
from policysvc.edits.layout import PlanLayout
from policysvc.edits.model import Edit, Effect, Invasiveness, Placement, Solution
from policysvc.edits.provider_edits import ProviderEdits
from policysvc.edits.trials import TrialJudge, Trials
from policysvc.edits.writing import SourceWriter
from policysvc.inventory.inventory import Inventory
from policysvc.inventory.model import Module, Provider, Resource
from policysvc.model.report import Need, Remedy
from policysvc.terraform.plan.expressions import traversals, values_at

Edits = tuple[Edit, ...]
_PARTS = ("region", "zone", "account")

# An edit may take along so many others, for resources that would otherwise be left behind.
MAX_COMPANIONS = 5
MAX_WIDENED = 200


class _RemedyEdits:
    """Reads a rule's remedies against the plan: whether an edit meets one, and which edits might."""

    def __init__(self, layout: PlanLayout) -> None:
        self._layout = layout
        writer = SourceWriter(layout.inventory.source, layout.inventory.public_source.has_change)
        self._providers = ProviderEdits(layout, writer)
        self._arguments = ArgumentEdits(layout, writer)
        self._idle_in = cache(_idle_blocks)

    def things(self, remedy: Remedy) -> list[Resource | Provider]:
        """Return the things whose moving could meet a remedy. Empty if it is malformed or names what the plan lacks."""
        found = [thing for thing in map(self._layout.inventory.by_address.get, remedy.addresses) if thing]
        match remedy.need, found, remedy.values:
            case _ if len(found) != len(remedy.addresses):
                return []
            case Need.LOCAL, [Resource() as resource], [attribute, foreign]:
                return [resource, *self._data_behind(resource, attribute, foreign)]
            case Need.TOGETHER, [Resource(), Resource()], [part] if part in _PARTS:
                return found
            case Need.LOCAL | Need.TOGETHER, _, _:
                return []
        return found

    def is_met(self, remedy: Remedy, effect: Effect) -> bool:
        things, placement = self.things(remedy), self._layout.placement
        placements = (placement(thing, effect) for thing in things)
        match remedy.need, things:
            case _, []:
                return False
            case Need.APART, _:
                return len({each[1:] for each in placements}) == len(things) > 1
            case Need.PROVIDER, _:
                return all(each.provider.address in remedy.values for each in placements)
            case Need.TOGETHER, [Resource() as referrer, Resource() as target]:
                ends = (referrer, effect.retargets.get((referrer, target), target))
                places = {placement(end, effect).part(remedy.values[0]) for end in ends}
                return len(places) == 1 and None not in places
            case Need.LOCAL, [Resource() as resource, *sources]:
                is_reread = bool(sources) and len({each.region for each in placements}) == 1
                return is_reread or (resource, remedy.values[0]) in effect.rewrites
        return all(each.part(remedy.need) in remedy.values for each in placements)

    def edits_for(self, remedy: Remedy) -> Iterator[Edits]:
        placement = self._layout.placement
        match remedy.need, self.things(remedy):
            case Need.TOGETHER, [Resource() as referrer, Resource() as target]:
                [part] = remedy.values
                counterparts = self._arguments.counterparts(referrer, target, part)
                # What joins the two has likely picked the wrong one of a kind, and moving that one mends nothing.
                if self._are_joined_by_a_third(referrer, target) and self._arguments.counterparts(
                    target, referrer, part
                ):
                    return
                if len(counterparts) == 1:
                    yield from _alone(self._arguments.retarget(referrer, target, counterparts[0]))
                yield from self.joining(referrer, placement(target), part, target)
                # With one of its kind there, even switched off, the target is where it was meant to be.
                twin = (target.type, referrer.block.config.get("provider_config_key"))
                if not counterparts and twin not in self._idle_in(target.module):
                    yield from self.joining(target, placement(referrer), part, referrer)
            case Need.LOCAL, [Resource() as resource]:
                yield from _alone([self._arguments.local_value(resource, *remedy.values)])
            case Need.LOCAL, [Resource() as resource, *sources]:
                for source in sources:
                    yield from self.joining(source, placement(resource), "region", resource)
            case Need.REGION | Need.ACCOUNT, [thing]:
                yield from self._moving(thing, remedy.need, remedy.values)
            case Need.PROVIDER, [_, *_] as things:
                providers = [each for each in self._layout.inventory.providers if each.address in remedy.values]
                if chosen := self._likeliest([placement(provider) for provider in providers], things):
                    yield from self._all_through(things, chosen)

    def _are_joined_by_a_third(self, one: Resource, other: Resource) -> bool:
        constraints = self._layout.constraints_on(one)
        return any(each.owner not in (one, other) and other in each.things for each in constraints)

    def joining(
        self, thing: Resource | Provider, there: Placement, part: str, like: Resource | None
    ) -> Iterator[Edits]:
        place = there.part(part)
        return self._moving(thing, part, [place], like) if place else iter(())

    def _moving(
        self, thing: Resource | Provider, part: str, places: Sequence[str], like: Resource | None = None
    ) -> Iterator[Edits]:
        only = places[0] if len(places) == 1 else None
        if isinstance(thing, Provider):
            yield from _alone([self._providers.set_place(thing, part, only) if only else None])
            return
        edits = [
            make()
            for placement, make in self._providers.choices(thing)
            if placement.part(part) in places and self._keeps_the_rest(thing, placement, part, like)
        ]
        if only and self._layout.home_of(thing, part) == only:
            edits.append(self._providers.set_place(thing.provider, part, only))
        elif only:
            edits += self._arguments.own_places(thing, part, only, like)
            if part == "region" and like is None and not any(edits):
                yield from self._providers.through_new_alias(thing, only)
        yield from _alone(edits)

    def _keeps_the_rest(self, resource: Resource, after: Placement, part: str, like: Resource | None) -> bool:
        """Return whether a move of the region leaves the account alone, or the other way round."""
        other = "region" if part == "account" else "account"
        models = (resource, like) if like else (resource,)
        return after.part(other) in {self._layout.placement(model).part(other) for model in models}

    def _likeliest(self, options: Sequence[Placement], things: Collection[Resource | Provider]) -> Provider | None:
        """Return the provider that the resources' constraints single out, if they do."""
        layout = self._layout
        for resource in (thing for thing in things if isinstance(thing, Resource)):
            for constraint in layout.constraints_on(resource):
                for end in constraint.things:
                    place = layout.place_of(end, constraint.part)
                    if place and end not in things:
                        options = [option for option in options if option.part(constraint.part) == place]
        return options[0].provider if len({option[1:] for option in options}) == 1 else None

    def _all_through(self, things: Collection[Resource | Provider], provider: Provider) -> Iterator[Edits]:
        """Yield two ways to send all through a provider: the outermost edits fix most, and the innermost move least."""
        for position in (-1, 0):
            edits: list[Edit] = []
            moved: set[Resource | Provider] = set()
            for resource in (thing for thing in things if isinstance(thing, Resource) and thing not in moved):
                made = (
                    make() for placement, make in self._providers.choices(resource) if placement.provider is provider
                )
                if not (found := [edit for edit in made if edit]):
                    return
                edits.append(found[position])
                moved.update(found[position].effect.moves)
            yield tuple(edits)

    def _data_behind(self, resource: Resource, attribute: str, foreign: str) -> list[Resource]:
        """Return the foreign region's data sources that gave the attribute its value, directly or through a local."""
        if not any(map(traversals, resource.block.arguments.get(attribute, ()))):
            return []
        texts = {value for value in values_at(resource.values, attribute) if isinstance(value, str)}
        mentioned = self._layout.inventory.references.mentioned(resource, attribute)
        named = [each for each in mentioned if not each.managed and each.region.value == foreign]
        return named or [
            source
            for module in resource.module.lineage()
            for source in self._layout.data_sources_in(module)
            if source.region.value == foreign
            and any(texts.intersection(map(str, values_at(source.values, name))) for name in source.values)
        ]


def _idle_blocks(module: Module) -> set[tuple[str, str | None]]:
    """Return the type and provider of each block that has no instance."""
    blocks = (block for block in module.call.blocks.values() if not module.instances(block.id))
    return {(block.id[1], block.config.get("provider_config_key")) for block in blocks}


def _alone(edits: Iterable[Edit | None]) -> Iterator[Edits]:
    return ((edit,) for edit in edits if edit)


def solve(inventory: Inventory, remedies: Sequence[Sequence[Remedy]], judge: TrialJudge) -> list[Solution]:
    """Return solutions for `remedies`, which holds each finding's alternatives. No finding is in two solutions."""
    return _Search(PlanLayout(inventory), remedies, judge).run()


class _Option:
    """Some edits that are made together, and the findings that they would fix."""

    def __init__(self, edits: Edits, fixed_by: Callable[[Effect], dict[int, bool]]) -> None:
        self.edits = tuple(dict.fromkeys(edits))
        self.effect = reduce(or_, (edit.effect for edit in edits))
        self.invasiveness = max(edit.invasiveness for edit in edits)
        self.moved = sum(isinstance(thing, Resource) and thing.managed for thing in self.effect.moves)
        found = fixed_by(self.effect)
        self.fixes = frozenset(found)
        self.asked_for = frozenset(position for position, is_asked in found.items() if is_asked)

    @cached_property
    def is_sweeping(self) -> bool:
        """Whether it overrides what the author chose, mostly for resources with which nothing is wrong."""
        is_for_provider = any(isinstance(thing, Provider) for thing in self.effect.moves)
        return self.invasiveness > Invasiveness.ADDS and self.moved > 2 * len(self.fixes) and not is_for_provider

    def rank(self) -> tuple[int, ...]:
        return -len(self.asked_for), self.invasiveness, len(self.edits), len(self.effect.moves)


class _Search:
    """A greedy search, which takes the best options first and never moves a thing twice."""

    def __init__(self, layout: PlanLayout, remedies: Sequence[Sequence[Remedy]], judge: TrialJudge) -> None:
        self._layout = layout
        self._remedies = remedies
        self._remedy_edits = _RemedyEdits(layout)
        self._trials = Trials(layout, judge)
        self._concerning: dict[Resource | Provider, list[tuple[int, Remedy]]] = defaultdict(list)
        for position, alternatives in enumerate(remedies):
            for remedy in alternatives:
                for thing in self._remedy_edits.things(remedy):
                    self._concerning[thing].append((position, remedy))
        self._solutions: list[Solution] = []
        self._solved: set[int] = set()
        self._settled: set[Resource | Provider] = set()
        self._sites: set[str] = set()

    def run(self) -> list[Solution]:
        asking = dict.fromkeys(remedy for each in self._remedies for remedy in each if not remedy.is_passive)
        found = dict.fromkeys(edits for remedy in asking for edits in self._remedy_edits.edits_for(remedy))
        options = sorted(map(self._option, found), key=_Option.rank)
        modest = [option for option in options if not option.is_sweeping]
        self._take(modest)
        self._take(self._swaps(options))
        self._take(modest, with_loose_ends=True)
        self._take(sorted(self._widened(modest), key=_Option.rank))
        self._take(option for option in options if option.is_sweeping and option.invasiveness < Invasiveness.REMOVES)
        return self._solutions

    def _option(self, edits: Edits) -> _Option:
        return _Option(edits, self._fixed_by)

    def _fixed_by(self, effect: Effect) -> dict[int, bool]:
        """Return each finding that would go, with whether it asked for that."""
        pairs = {pair for thing in effect.touched for pair in self._concerning.get(thing, ())}
        met = [
            (position, not remedy.is_passive) for position, remedy in pairs if self._remedy_edits.is_met(remedy, effect)
        ]
        return dict(sorted(met))

    def _keeps_the_design(self, option: _Option) -> bool:
        """Return False for an option that would end a standby, as by pulling it into the primary's region."""
        needs = {remedy.need for position in option.asked_for for remedy in self._remedies[position]}
        if needs != {Need.TOGETHER}:
            return True
        has_bystanders = option.moved > len(option.fixes)
        if len(option.edits) > 1 and has_bystanders and option.invasiveness is Invasiveness.ADDS:
            return False
        empties = (
            option.invasiveness > Invasiveness.ADDS and has_bystanders and self._layout.empties_a_region(option.effect)
        )
        return not empties and not self._layout.abandoned_alias(option.effect)

    def _is_open(self, option: _Option) -> bool:
        return (
            bool(option.asked_for - self._solved)
            and self._settled.isdisjoint(option.effect.touched)
            and self._sites.isdisjoint(edit.site for edit in option.edits)
        )

    def _take(self, options: Iterable[_Option], *, with_loose_ends: bool = False) -> None:
        sound = [option for option in options if self._is_open(option) and self._keeps_the_design(option)]
        for option in filter(self._is_open, self._for_trial(sound)):
            effect, objections = option.effect, self._trials.objections(option.effect)
            if any(each.is_about_place for each in objections) or (objections and not with_loose_ends):
                continue
            loose_end = (
                f"That brings another finding to mend, of {objections[0].rule}: {objections[0].message}"
                if objections
                else None
            )
            self._solutions.append(Solution(option.edits, option.fixes - self._solved, loose_end))
            self._solved |= option.fixes
            self._sites.update(edit.site for edit in option.edits if edit.effect.touched)
            # What it moves, and what that is now bound to, must stay put under later edits.
            for thing in effect.touched:
                self._settled.add(thing)
                for constraint in self._layout.constraints_on(thing):
                    ends = self._layout.ends(constraint, effect)
                    if len({self._layout.place_of(end, constraint.part, effect) for end in ends}) == 1:
                        self._settled.update(end for end in constraint.things if isinstance(end, Resource))

    def _swaps(self, options: Sequence[_Option]) -> Iterator[_Option]:
        """Yield an option for each two things that stand where the other belongs."""
        by_way: dict[frozenset[tuple[object, object]], _Option] = {}
        for option in filter(self._is_open, options):
            way = frozenset((self._layout.placement(thing)[1:], to[1:]) for thing, to in option.effect.moves.items())
            other = by_way.get(frozenset((end, start) for start, end in way))
            if way and other and other.effect.touched.isdisjoint(option.effect.touched):
                yield self._option(other.edits + option.edits)
            by_way.setdefault(way, option)

    def _widened(self, options: Sequence[_Option]) -> Iterator[_Option]:
        """Yield each option with the edits that take along what it would cut off."""
        pending = list(islice(filter(self._is_open, options), MAX_WIDENED))
        for _ in range(MAX_COMPANIONS):
            pending = [
                self._option(each.edits + more) for each in self._for_trial(pending) if (more := self._companion(each))
            ]
            yield from (each for each in self._for_trial(pending) if not self._separations(each))

    def _for_trial(self, options: Sequence[_Option]) -> list[_Option]:
        found = [option for option in options if not self._layout.moves_what_exists(option.effect)]
        self._trials.expect(option.effect for option in found)
        return found

    def _separations(self, option: _Option) -> list[Remedy]:
        objections = self._trials.objections(option.effect)
        return [remedy for each in objections for remedy in each.remedies if remedy.need is Need.TOGETHER]

    def _companion(self, option: _Option) -> Edits | None:
        """Return an edit that takes along one resource that the option would cut off, if it only lacks a line."""
        moves, sites = option.effect.moves, {edit.site for edit in option.edits}
        for remedy in self._separations(option)[:1]:
            one, other = self._remedy_edits.things(remedy)
            moved, left = (one, other) if one in moves else (other, one)
            found = self._remedy_edits.joining(left, moves[moved], remedy.values[0], None) if moved in moves else ()
            return next(
                (each for each in found if each[0].invasiveness is Invasiveness.ADDS and each[0].site not in sites),
                None,
            )
        return None
