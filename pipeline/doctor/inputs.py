"""Two links: what arrives on the input topics, and the labels that it gets."""

import math
from collections import defaultdict

from pipeline.doctor.arrivals import Arrivals, SeenStream
from pipeline.doctor.links import (
    FRESH_SECONDS,
    LinkCheck,
    LinkStatus,
    ago,
    counted,
    having,
    spelled,
)
from pipeline.errors import did_you_mean
from pipeline.kafka.sinks.kinds import names_of
from pipeline.model.labels import UNKNOWN
from pipeline.model.units import count, duration, listed
from pipeline.model.window import STALE_SECONDS
from pipeline.settings import variable

CLOCK_AHEAD_SECONDS = 300
LEAST_GAPS = 3  # fewer may be batches that are still on their way
LISTED = 5  # shippers and JVMs, in the details

_SHIPPER_FIX = (
    "Check that the shipper runs, that its paths match the GC logs, and that it writes to {topic}. "
    "Check its login with: gcstream doctor --as shipper"
)


def check_input(arrivals: Arrivals) -> LinkCheck:
    """If nothing matches the filters, it judges all the input, and leaves that to the labels."""
    tail, topic, matching = arrivals.tail, arrivals.topic, arrivals.matching
    fix = _SHIPPER_FIX.format(topic=topic)
    if not tail.count:
        if tail.has_all_fresh:
            return LinkCheck("broken", f"{topic} is empty.", fix, facts={"records_read": 0})
        return LinkCheck("unknown", f"{topic} holds records, but Kafka sent none of them in time.")
    is_filtered = bool(matching and arrivals.wanted.given())
    age = matching[0].newest_age if is_filtered else arrivals.newest_age
    by_shipper = defaultdict[str, list[SeenStream]](list)
    for stream in matching or arrivals.streams:
        by_shipper[stream.shipper].append(stream)
    link = LinkCheck(
        "ok",
        f"The newest record{having(arrivals.wanted) if is_filtered else ''} came {ago(age)}. "
        f"Read {tail.extent}.",
        details=[
            f"{counted(len(streams), 'log stream')} from {name}, last {ago(streams[0].newest_age)}."
            for name, streams in list(by_shipper.items())[:LISTED]
        ],
        facts={
            "records_read": tail.count,
            "covered_seconds": None if math.isinf(tail.reach_seconds) else tail.reach_seconds,
            "newest_age_seconds": age,
            "streams_by_shipper": {name: len(streams) for name, streams in by_shipper.items()},
        },
    )
    if age > STALE_SECONDS:
        stopped: LinkStatus = "broken" if tail.has_all_fresh else "unknown"
        link.status = stopped if age > FRESH_SECONDS else "warning"
        link.fix = f"Check that the JVM still collects, and the clock of its host. {fix}"
    elif warning := _warning(matching):
        link.status, link.fix = "warning", warning
    return link


def _warning(streams: list[SeenStream]) -> str | None:
    for stream in streams:
        if len(stream.partitions) > 1 and not stream.has_offsets:
            return (
                f"The lines of {spelled(stream.labels)} come in several partitions and have no "
                "offsets, so their order is lost. Have the shipper set a Kafka key for each log."
            )
        if stream.newest_age < -CLOCK_AHEAD_SECONDS:
            return (
                f"The records of {spelled(stream.labels)} are dated "
                f"{duration(-stream.newest_age)} ahead. Set that host's clock, or this one's."
            )
        if (gaps := stream.gaps) >= LEAST_GAPS:
            return (
                f"The log of {spelled(stream.labels)} lacks lines in {count(gaps)} places. "
                "Check the shipper's own log for dropped events, and its filters."
            )
    return None


def check_labels(arrivals: Arrivals) -> LinkCheck:
    if not arrivals.streams:
        return LinkCheck("unknown", "There is no readable input to take labels from.")
    streams = arrivals.matching or arrivals.streams
    labels = list(dict.fromkeys(stream.labels for stream in streams))
    details = [spelled(each) for each in labels[:LISTED]]
    if len(labels) > LISTED:
        details.append(f"There are {count(len(labels) - LISTED)} more.")
    facts = {"jvms": len(labels), "examples": [each.given() for each in labels[:LISTED]]}
    if not arrivals.matching:
        summary = f"No record{having(arrivals.wanted)} is among {arrivals.tail.extent}."
        if arrivals.tail.has_all_fresh:
            summary = f"Nothing{having(arrivals.wanted)} has arrived.{_hints(arrivals)}"
            return LinkCheck(
                "broken", summary, _unmatched_fix(arrivals), details, facts | {"jvms": 0}
            )
        fix = "A JVM that collects seldom may be missed. If it should be there: "
        fix += _unmatched_fix(arrivals)
        return LinkCheck(
            "unknown", summary + _hints(arrivals), fix, details, facts | {"jvms": None}
        )
    summary = f"The input is from {counted(len(labels), 'JVM')}."
    for label in ("app", "host"):
        if lacking := sum(getattr(each, label) == UNKNOWN for each in labels):
            summary += f" The {label} is unknown for {count(lacking)}."
            return LinkCheck("warning", summary, _label_fix(label), details, facts)
    return LinkCheck("ok", summary, None, details, facts)


def _unseen(arrivals: Arrivals) -> dict[str, list[str]]:
    """For each filter that no stream matches, the names that the streams have instead."""
    seen = {
        label: sorted({name for s in arrivals.streams for name in names_of(s.labels, label)})
        for label in arrivals.wanted.given()
    }
    return {
        label: names
        for label, names in seen.items()
        if getattr(arrivals.wanted, label) not in names
    }


def _hints(arrivals: Arrivals) -> str:
    return "".join(
        did_you_mean(getattr(arrivals.wanted, label), names)
        or f" The input has {f'the {label} {listed(names)}' if names else f'no {label}'}."
        for label, names in _unseen(arrivals).items()
    )


def _unmatched_fix(arrivals: Arrivals) -> str:
    for label, names in _unseen(arrivals).items():
        if not names or UNKNOWN in names:
            return _label_fix(label)
    if arrivals.unreadable:
        return "Its records may be those that can't be read. See the dead letters below."
    return "Check the name. " + _SHIPPER_FIX.format(topic=arrivals.topic)


def _label_fix(label: str) -> str:
    field = "host.name" if label == "host" else f"fields.{label}"
    return (
        f"Have the shipper set {field}. If it sends the {label} in another field, "
        f"give the workers and this command {variable('fields')}={label}=THAT.FIELD."
    )
