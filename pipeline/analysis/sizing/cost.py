"""What GC costs: the cores that it takes, and the heap that could be given back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from pipeline.analysis.sizing.logged import LoggedJvm
from pipeline.analysis.sizing.peak_rates import highest
from pipeline.analysis.sizing.suggestion import (
    ENOUGH_SECONDS,
    Sizing,
    steps_to_shrink,
    what_is_unknown,
)
from pipeline.analysis.sizing.usage import MemoryUsage
from pipeline.analysis.statistics.totals import merged
from pipeline.model.answers import Cost, CostGrouping, Prices
from pipeline.model.labels import SOURCES, Labels, Source
from pipeline.model.units import size

GIB = 2**30
MONTH_HOURS = 730
MOST_ADVICE = 5  # for each row

COST_NAMES: dict[CostGrouping, tuple[str, ...]] = {
    "app_role": ("env", "app", "role"),
    "app": ("env", "app"),
    "owner": ("owner",),
    "fleet": (),
}


class ObservedJvm(NamedTuple):
    source: Source
    jvm: LoggedJvm
    until: float  # the end of its last window
    mean_heap_bytes: float | None = None  # if its runs differed in that


def jvm_costs(
    observed: Iterable[ObservedJvm],
    sizings: Iterable[Sizing],
    period_seconds_of: Callable[[Labels], float],
    owner_of: Callable[[Labels], str | None],
) -> Iterator[Cost]:
    sized = {sizing.usage.labels: sizing for sizing in sizings if _can_be_priced(sizing.usage)}
    for role, jvms in _by_role(observed):
        seconds, most_heap = period_seconds_of(role), _most_heap_at_end(jvms)
        for each in jvms:
            cost = _of_jvm(each, sized.get(role), seconds, most_heap)
            cost.owner = owner_of(each.jvm.labels)
            yield cost


def grouped(costs: Iterable[Cost], prices: Prices, grouping: CostGrouping) -> list[Cost]:
    """The dearest first. With no prices, that is the one with the most memory to spare."""
    names = COST_NAMES[grouping]
    groups: dict[tuple[str | None, ...], list[Cost]] = defaultdict(list)
    for cost in costs:
        groups[tuple(getattr(cost, name) for name in names)].append(cost)
    return sorted((_total(parts, names, prices) for parts in groups.values()), key=_rank)


def _can_be_priced(usage: MemoryUsage) -> bool:
    """A JVM's first minutes say too little of its heap."""
    return (usage.observed_seconds or 0) >= ENOUGH_SECONDS and not what_is_unknown(usage)


def _by_role(observed: Iterable[ObservedJvm]) -> Iterable[tuple[Labels, list[ObservedJvm]]]:
    """A JVM may send a log and samples too, so a role keeps only its best source."""
    roles: dict[Labels, dict[Source, list[ObservedJvm]]] = defaultdict(lambda: defaultdict(list))
    for each in observed:
        roles[each.jvm.labels.within("app_role")][each.source].append(each)
    for role, sources in roles.items():
        yield role, sources[min(sources, key=SOURCES.index)]


def _most_heap_at_end(jvms: Sequence[ObservedJvm]) -> int | None:
    """Of those that ran last. More than that has been given back already, and is no saving."""
    since = max(each.until for each in jvms) - ENOUGH_SECONDS
    runs = (each.jvm.run for each in jvms if each.until >= since)
    return highest(run.heap_max_bytes for run in runs if run)


def _of_jvm(
    observed: ObservedJvm, sizing: Sizing | None, period_seconds: float, most_heap: int | None
) -> Cost:
    jvm = observed.jvm
    load = merged(jvm.spans).load
    presence = load.observed_seconds / period_seconds
    heap = jvm.run.heap_max_bytes if jvm.run and presence else None  # a log may have no times
    suggestion = sizing.suggestion if sizing else None
    freeable, advice = None, []
    if heap and suggestion:
        held = min(heap, most_heap or heap)
        freeable = max(held - suggestion.heap_bytes, 0) if suggestion.verdict == "shrink" else 0
    if freeable and sizing and suggestion:
        whose = jvm.labels.role_name()
        doubts = ["The evidence is thin."] if sizing.thin_evidence else []
        settings = " ".join(suggestion.settings)
        change = f"{whose}: {settings} in place of {size(sizing.usage.xmx_bytes)}."
        advice.append(" ".join((change, *doubts, *steps_to_shrink(sizing.usage))))
    lost_seconds = load.seq_lost_seconds + load.conc_lost_seconds
    return Cost(
        env=jvm.labels.env,
        app=jvm.labels.app,
        role=jvm.labels.role,
        jvms=presence,
        cores_lost=lost_seconds / period_seconds if load.seq_had_seconds else None,
        heap_gib=heap and presence * (observed.mean_heap_bytes or heap) / GIB,
        freeable_gib=freeable and presence * freeable / GIB,
        unsized_jvms=presence if freeable is None else 0.0,
        advice=advice,
    )


def _total(parts: Sequence[Cost], names: Sequence[str], prices: Prices) -> Cost:
    def total(figure: str) -> float | None:
        known = [value for part in parts if (value := getattr(part, figure)) is not None]
        return round(float(sum(known)), 9) if known else None

    freed_by: dict[str, float] = defaultdict(float)
    for part in parts:
        for advice in part.advice:
            freed_by[advice] += part.freeable_gib or 0
    cores, freeable = total("cores_lost"), total("freeable_gib")
    return Cost(
        **{name: getattr(parts[0], name) for name in names},
        jvms=total("jvms") or 0.0,
        cores_lost=cores,
        heap_gib=total("heap_gib"),
        freeable_gib=freeable,
        unsized_jvms=total("unsized_jvms") or 0.0,
        cpu_money=_for_a_month(cores, prices.core_hour),
        memory_money=_for_a_month(freeable, prices.gib_hour),
        advice=sorted(freed_by, key=freed_by.__getitem__, reverse=True)[:MOST_ADVICE],
    )


def _for_a_month(amount: float | None, price: float | None) -> float | None:
    return None if amount is None or price is None else round(amount * price * MONTH_HOURS, 2)


def _rank(cost: Cost) -> tuple[float, float, float, str]:
    money = (cost.cpu_money or 0) + (cost.memory_money or 0)
    names = str((cost.owner, cost.env, cost.app, cost.role))
    return -money, -(cost.freeable_gib or 0), -(cost.cores_lost or 0), names
