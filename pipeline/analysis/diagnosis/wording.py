"""An episode as the record that people read. A figure's name says how it is written."""

from collections.abc import Sequence
from hashlib import blake2b
from string import Formatter

import msgspec

from pipeline.analysis.diagnosis.advice import WIDESPREAD, advice
from pipeline.analysis.diagnosis.episodes import LOG_ENDED, Episode
from pipeline.analysis.diagnosis.rule import Evidence
from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.model.finding import Finding
from pipeline.model.labels import Source
from pipeline.model.units import as_date, count, duration, size
from pipeline.parsers.items import JvmSetup


def _recurring(what: str, fact: str = "") -> tuple[str, ...]:
    sentences = (
        "{several} times in {span_seconds}, costing {total_seconds}.",
        "{several} times, costing {total_seconds}.",
        "{several} times in {span_seconds}.",
        "{several} times.",
        "once, costing {total_seconds}.",
        "once.",
    )
    return tuple(f"{fact}{what} {sentence}" for sentence in sentences)


def _growing(what: str) -> tuple[str, ...]:
    rate, level = "by {growth_bytes_per_second}", "{live_bytes} of {limit_bytes}"
    timed = f"{what} grows {rate}. It is at {level}, and full in {{seconds_to_exhaustion}}."
    return (
        f"{{ran_out}}{what} grew {rate} for {{span_seconds}}, until no room was left, at {level}.",
        f"{{filled}}{what} grew {rate} for {{span_seconds}}, and has filled its space, at {level}.",
        f"{timed} After only {{age_seconds}}, that may be warm-up.",
        timed,
        f"{what} grows steadily, and is at {level}.",
        f"{what} grows {rate}, and is at {{live_bytes}}.",
        f"{what} grows steadily, and is at {{live_bytes}}.",
    )


def _worst(one: str, several: str, fact: str = "") -> tuple[str, ...]:
    return (
        f"{fact}{{several}} {several}; the longest took {{worst_seconds}}.",
        f"{fact}{one.replace('_', '{worst_seconds}')}.",
    )


def _sized(what: str) -> tuple[str, ...]:
    return f"{what}, with {{live_bytes}} of {{limit_bytes}} in use.", f"{what}."


def _likely(fact: str, what: str) -> tuple[str, ...]:
    return _sized(f"{{{fact}}}The JVM likely ran out of memory: {what} while its heap was full")


# Of a code's sentences, the first whose figures are all known is used. A fact is written as a
# figure too, and stands for no text.
SENTENCES: dict[str, tuple[str, ...]] = {
    "memory-leak": _growing("The live set"),
    "direct-memory-growth": _growing("Direct memory"),
    "heap-exhausted": (
        "{old_only}{several} collections in a row left the old generation {full_percent} full.",
        "{several} collections in a row left the heap {full_percent} full, with {live_bytes} of "
        "{limit_bytes} live.",
        *_sized("The collector could not free enough memory for an allocation"),
    ),
    "out-of-memory": (
        *_likely("exited", "it exited"),
        *_likely("restarted", "it was restarted"),
        *_likely("fell_silent", "its log stopped"),
        *_sized("{heap}The JVM ran out of heap"),
        *_sized(
            "{with_room}An allocation failed with an OutOfMemoryError though the heap had room"
        ),
        "{last_ditch}A last-ditch collection freed no metaspace, so the JVM likely ran out of it.",
        "{metaspace}The JVM ran out of metaspace.",
        "{direct}The JVM ran out of memory for direct buffers.",
        "{threads}The JVM could not start another thread, and threw an OutOfMemoryError.",
        "{native}The JVM could get no more memory from the operating system.",
        "{array}An array larger than the JVM allows ended in an OutOfMemoryError.",
        "The JVM reported an OutOfMemoryError.",
    ),
    "oversized-heap": (
        "At most {live_bytes} stayed in use in a heap of {limit_bytes}. Try {suggested_bytes}.",
    ),
    "metaspace-pressure": (
        "Metaspace is {full_percent} full, at {used_bytes}.",
        "{ran_out}Metaspace is full.",
        *_recurring("Metaspace set off a collection"),
    ),
    "code-cache-full": (
        "The code cache is {full_percent} full, at {used_bytes}.",
        *_recurring("A nearly full code cache set off a collection"),
    ),
    "premature-promotion": (
        "{promoted_percent} of all that is allocated is promoted, and {died_percent} of that "
        "soon dies.",
    ),
    "humongous-allocation": (
        "Humongous objects were live after {count} cycles, and waste {waste_bytes}.",
        "Humongous objects are {humongous_percent} of what the young collections free.",
        *_recurring("A humongous allocation set off a collection"),
    ),
    "long-pause": _worst("One pause took _", "pauses were long"),
    "long-stop": (
        *_worst("The application was stopped for _", "stops were long", "{hidden_pauses}"),
        *_worst(
            "The application was stopped for _, far longer than the collection in that stop",
            "stops were far longer than the collections in them",
            "{around_gc}",
        ),
        *_worst(
            "The application was stopped for _, and not for a collection",
            "long stops of the application were no collections",
        ),
    ),
    "slow-safepoint": _worst("Threads took _ to stop", "safepoints were slow to reach"),
    "high-gc-load": (
        "{fallen}GC took up to {peak_percent} of the CPU, and lately {gc_tot_load}.",
        "GC took {gc_tot_load} of the CPU over {observed_seconds}.",
    ),
    "frequent-full-gc": (
        *_recurring("The heap ran out of room and was collected fully", "{ran_out}"),
        *_recurring("The whole heap was collected"),
    ),
    "explicit-gc": (
        *_recurring("A tool such as jmap or jcmd forced a collection", "{by_tool}"),
        *_recurring("System.gc() was called"),
    ),
    "reference-processing": (
        "Reference processing took {reference_seconds} of {total_seconds} in {several} pauses.",
        "Reference processing took {reference_seconds} of a pause of {total_seconds}.",
    ),
    "gclocker-starvation": _recurring("An allocation gave up waiting for the GCLocker"),
    "evacuation-failure": _recurring("G1 found no free region to copy into"),
    "promotion-failure": _recurring("The old generation had no room for survivors"),
    "concurrent-mode-failure": _recurring("CMS did not finish in time"),
    "degenerated-gc": _recurring("Shenandoah had to finish a cycle in a pause"),
    "allocation-stall": _recurring("A thread had to wait for memory"),
    "swapping": (
        "{several} pauses spent more time in the kernel than collecting, and took {total_seconds}.",
        "A pause of {total_seconds} spent more time in the kernel than collecting.",
    ),
    "cpu-starvation": (
        "Pauses took {real_seconds}, but got only {cpu_seconds} of CPU.",
        "{several} long pauses took {total_seconds}, but got only {cpu_seconds} of CPU.",
        "A pause took {total_seconds}, but got only {cpu_seconds} of CPU.",
    ),
    "hung-in-gc": (
        "A pause began, and has not ended after {silent_seconds}.",
        "The log ends inside a pause.",
    ),
    "silent-jvm": (
        "Nothing has come for {silent_seconds}. Its longest silence before was "
        "{longest_before_seconds}.",
    ),
    "clock-skew": (
        "{behind}The log's clock is {skew_seconds} slow, or its lines take that long to arrive.",
        "The log's clock is {skew_seconds} fast.",
    ),
    "objective-missed": ("Over {observed_seconds}, {facts}.", "The objective was missed: {facts}."),
    "missing-events": ("{count} collections are missing after GC({after_gc_id}).",),
    "mixed-log": ("The lines of several JVMs alternate in this log.",),
    "unreadable-log": ("{count} lines look like GC output and were not understood.",),
    "outlier-jvm": (
        "GC takes {gc_tot_load} of its CPU, against {peers_gc_tot_load} for its {peers} peers.",
    ),
    "bad-host": (
        "{outliers} of the {jvms} JVMs on this host, of {apps} apps, lose far more to GC than "
        "their peers elsewhere.",
    ),
    "restart-loop": ("The JVM was restarted {restarts} times in {span_seconds}.",),
}
_TAKEN_BACK = " Later collections showed otherwise, so this was taken back."
_WIDESPREAD_SENTENCE = "{affected} of its {jvms} JVMs have this finding, on {hosts} hosts."

_SHARES = ("_percent", "gc_tot_load")


def summary(code: str, evidence: Evidence, facts: Sequence[str] = ()) -> str:
    known = {name: _written(name, value) for name, value in evidence.items() if value is not None}
    known |= dict.fromkeys(facts, "") | {"facts": "; ".join(fact for fact in facts if " " in fact)}
    if (evidence.get("count") or 0) > 1:
        known["several"] = known["count"]
    for sentence in (_WIDESPREAD_SENTENCE, *SENTENCES[code]):
        if all(name in known for _, name, _, _ in Formatter().parse(sentence) if name):
            return sentence.format(**known)
    raise LookupError(f"No sentence of {code} fits {evidence}")


def _written(name: str, value: float) -> str:
    if name.endswith("bytes_per_second"):
        return f"{size(value)}/s" if value >= 2**20 else f"{size(value * 3600)} an hour"
    if name.endswith("_bytes"):
        return size(value)
    if "seconds" in name:
        return duration(value)
    if name.endswith(_SHARES):
        return f"{value:.0f}%" if value >= 10 else f"{value:.2g}%"
    return f"{value:.0f}" if name.endswith("_id") else count(round(value))


def _culprit(code: str, setup: JvmSetup) -> str:
    if code != "memory-leak" or not (setup.memory and setup.memory.retainers):
        return ""
    site = setup.memory.retainers[0]
    return (
        f" {site.share:.0%} of what piles up was allocated in {site.method}, as {site.class_name}."
    )


def finding_of(episode: Episode, owner: str, source: Source, setup: JvmSetup) -> Finding:
    """`owner` is the id of whatever has these episodes: a run, a log, or a part of the fleet."""
    evidence = episode.evidence
    sequel = _TAKEN_BACK if episode.is_refuted else _culprit(episode.code, setup)
    return Finding(
        episode=f"{owner}/{episode.code}/{episode.number}",
        code=episode.code,
        severity=episode.overall_severity,
        summary=summary(episode.code, evidence, episode.facts) + sequel,
        evidence={name: None if x is None else round(float(x), 6) for name, x in evidence.items()},
        advice=""
        if episode.caused_by or episode.is_refuted
        else advice(episode.code, setup, episode.facts + episode.beside),
        source=source,
        start=as_date(episode.start),
        last_seen=as_date(episode.last_seen),
        cleared=episode.cleared,
        log_ended=LOG_ENDED in episode.facts,
        refuted=episode.is_refuted,
        caused_by=episode.caused_by,
        events=list(episode.events),
    )


def finding_on(row: SeriesKey, episode: Episode) -> Finding:
    """A finding of the fleet's rules, which know no one JVM's flags."""
    owner = blake2b(msgspec.json.encode(row), digest_size=8).hexdigest()
    finding = finding_of(episode, owner, row.source, JvmSetup())
    finding.scope = row.scope
    finding.label(row.labels)
    if row.scope == "app_role" and finding.advice:
        finding.advice = f"{WIDESPREAD} {finding.advice}"
    return finding
