"""What to try. A tip names a flag only where the JVM has it, and never contradicts the log."""

import re
from collections.abc import Collection
from typing import NamedTuple

from pipeline.analysis.diagnosis.causes import AGAINST_MORE_HEAP
from pipeline.parsers.flags import flag_values
from pipeline.parsers.items import JvmSetup

_HOTSPOT = ("Serial", "Parallel", "CMS", "G1", "ZGC", "Shenandoah")
_FIXED_YOUNG = ("Serial", "Parallel", "CMS")
_CONCURRENT = ("G1", "ZGC", "Shenandoah", "CMS")
_SWITCH = re.compile(r"-XX:\+(\w+)")
_NOT_MORE_HEAP = (*AGAINST_MORE_HEAP, "can_grow")


class Tip(NamedTuple):
    text: str
    collectors: tuple[str, ...] | None = None
    since: int | None = None  # major versions of the JDK
    until: int | None = None
    when: str | None = None  # a fact of the episode
    unless: tuple[str, ...] = ()

    def fits(self, collector: str | None, major: int | None, facts: Collection[str]) -> bool:
        if (self.when and self.when not in facts) or any(fact in facts for fact in self.unless):
            return False
        if self.collectors and collector not in self.collectors:
            return False
        if self.since is None and self.until is None:
            return True
        in_range = major is not None and (self.since or 0) <= major <= (self.until or major)
        return in_range and collector in _HOTSPOT


_MORE_HEAP = Tip("Give the heap more room with -Xmx.", unless=_NOT_MORE_HEAP)
_START_LARGER = Tip("The heap is far below its limit, so raise -Xms.", when="can_grow")
_MORE_WORKERS = Tip("If CPUs are free, raise -XX:ConcGCThreads.", _CONCURRENT, since=7)
_GENERATIONAL = Tip("Try -XX:+ZGenerational, which keeps up with far more.", ("ZGC",), 21, 22)
_EARLIER_CMS = Tip(
    "Start cycles earlier with a lower -XX:CMSInitiatingOccupancyFraction.", ("CMS",)
)
_EARLIER_G1 = Tip(
    "Start marking earlier with a lower -XX:InitiatingHeapOccupancyPercent.", ("G1",), until=8
)
_LARGER_YOUNG = Tip("If the old generation has room, enlarge the young with -Xmn.", _FIXED_YOUNG)
_DUMP = Tip("Add -XX:+HeapDumpOnOutOfMemoryError, so that the end leaves evidence.", _HOTSPOT)

TIPS: dict[str, tuple[Tip, ...]] = {
    "memory-leak": (
        Tip("Take two class histograms or heap dumps some time apart, and see what grew."),
        Tip(
            "Or let gcstream inspect name the method.", _HOTSPOT, 8, unless=("ran_out", "recorded")
        ),
        Tip("If it is a cache that fills, this clears by itself.", unless=("ran_out", "filled")),
        Tip("If the JVM was still starting, see what it loads at start-up.", when="at_start"),
        _DUMP,
    ),
    "heap-exhausted": (
        Tip(
            "Raise -Xmx to about three times the live set.",
            unless=(*AGAINST_MORE_HEAP, "large_enough"),
        ),
        Tip("A heap dump shows what holds the memory."),
        Tip("A smaller -Xmn leaves the old generation more room.", _FIXED_YOUNG, when="old_only"),
        _DUMP,
    ),
    "out-of-memory": (
        Tip("The error's stack trace shows the allocation that failed.", unless=("heap",)),
        Tip("Take a heap dump to see what holds the memory.", when="heap"),
        Tip("Look for one very large array or buffer.", when="with_room"),
        Tip("Look for buffers that are never released.", when="direct"),
        Tip("Look for threads that pile up, and check the limit on processes.", when="threads"),
        Tip("The heap and all else must fit in the container's memory.", when="native"),
        _DUMP._replace(unless=("threads", "native", "direct")),
    ),
    "oversized-heap": (
        Tip("Lower -Xmx on one JVM first, and compare it with the others at peak traffic."),
        Tip("If -Xms or -Xmn is set, lower it in step."),
    ),
    "metaspace-pressure": (
        Tip("If this goes on after start-up, look for classes that are generated or reloaded."),
        Tip(
            "Set -XX:MetaspaceSize above the usual use, and check any -XX:MaxMetaspaceSize.",
            since=8,
        ),
        Tip("Raise -XX:PermSize and -XX:MaxPermSize.", until=7),
    ),
    "code-cache-full": (
        Tip("A full code cache stops the compiler, and the application slows. Make it larger."),
        Tip("The flag is -XX:ReservedCodeCacheSize.", _HOTSPOT),
    ),
    "direct-memory-growth": (
        Tip(
            "Look for direct buffers that are never released, as in Netty's pools or NIO's caches."
        ),
        Tip("Set -XX:MaxDirectMemorySize below what the container has to spare.", _HOTSPOT),
    ),
    "premature-promotion": (
        Tip("Objects outlive the young generation only because it is too small for them."),
        Tip(
            "Raise -Xmn, or enlarge the survivor spaces with a lower -XX:SurvivorRatio.",
            _FIXED_YOUNG,
        ),
        Tip("Remove any -Xmn, and raise -XX:MaxGCPauseMillis so that it can grow.", ("G1",)),
        _MORE_HEAP._replace(collectors=("G1", "ZGC", "Shenandoah")),
    ),
    "humongous-allocation": (
        Tip("Find the large arrays, and reuse or split them."),
        Tip("Or raise -XX:G1HeapRegionSize to over twice their size.", ("G1",)),
    ),
    "long-pause": (
        Tip("The pause's own log lines show the phase that took the time."),
        Tip("Full pauses grow with the live set.", when="full"),
        Tip("G1 avoids most of them.", ("Serial", "Parallel"), 8, when="full"),
        Tip("Lower -XX:MaxGCPauseMillis.", ("G1",), unless=("full",)),
        Tip("With CPU and memory to spare, ZGC has no long pauses.", ("G1", "Parallel"), since=15),
        Tip("For long remarks, add -XX:+CMSScavengeBeforeRemark.", ("CMS",), unless=("full",)),
    ),
    "long-stop": (
        Tip("Log the collections too, to see whether these stops are GC.", when="hidden_pauses"),
        Tip(
            "The JVM waited outside the collection, most often for a disk. Put the GC log on "
            "tmpfs or a disk of its own.",
            when="around_gc",
        ),
        Tip("Add -XX:+PerfDisableSharedMem, unless you use jstat.", _HOTSPOT, when="around_gc"),
        Tip(
            "The safepoint's line names the operation, from JDK 9 on. Look for an agent or a "
            "monitor that takes thread dumps or heap dumps, or that redefines classes.",
            unless=("around_gc", "hidden_pauses"),
        ),
    ),
    "reference-processing": (
        Tip("Look for many finalizers, or for caches of soft or weak references."),
        Tip("Add -XX:+ParallelRefProcEnabled.", ("G1", "CMS", "Parallel")),
    ),
    "gclocker-starvation": (
        Tip(
            "Threads in critical JNI sections, often of zip or gzip, keep collections from running."
        ),
        Tip(
            "Raise the diagnostic flag GCLockerRetryAllocationCount, or use G1 on JDK 22 or later."
        ),
    ),
    "high-gc-load": (
        Tip("Find what allocates most, and allocate less."),
        _MORE_HEAP,
        _START_LARGER,
        Tip("The number of CPUs is a guess, so give it with --cpus.", when="guessed_cpus"),
        _LARGER_YOUNG,
        _GENERATIONAL,
    ),
    "frequent-full-gc": (
        Tip("The old generation fills too fast, or is too small for the live set.", when="ran_out"),
        *(tip._replace(when="ran_out") for tip in (_MORE_HEAP, _EARLIER_CMS, _EARLIER_G1)),
        Tip(
            "Nothing shows that the heap was full. Look for calls of System.gc(), a monitor that "
            "forces collections, and a full metaspace.",
            unless=("ran_out", "can_grow"),
        ),
        _START_LARGER,
    ),
    "explicit-gc": (
        Tip("Find the monitor or script that does this, and stop it.", when="by_tool"),
        Tip("Find the caller: often RMI, or a library that frees buffers.", unless=("by_tool",)),
        Tip(
            "Add -XX:+ExplicitGCInvokesConcurrent, which makes cycles of them.",
            ("G1", "CMS"),
            unless=("by_tool", "not_full"),
        ),
        Tip(
            "Add -XX:+DisableExplicitGC, unless direct buffers depend on these calls.",
            ("Serial", "Parallel", "ZGC", "Shenandoah"),
            unless=("by_tool",),
        ),
    ),
    "evacuation-failure": (
        Tip("The old regions filled up before they were reclaimed."),
        _MORE_HEAP,
        _START_LARGER,
        Tip("Remove any -Xmn, and raise -XX:G1ReservePercent.", ("G1",)),
        _EARLIER_G1,
        _MORE_WORKERS,
    ),
    "promotion-failure": (
        Tip("The old generation is full or fragmented."),
        _MORE_HEAP,
        _EARLIER_CMS,
    ),
    "concurrent-mode-failure": (
        Tip("The old generation filled up before the cycle had ended."),
        _EARLIER_CMS,
        _MORE_HEAP,
        _START_LARGER,
        _MORE_WORKERS,
    ),
    "allocation-stall": (
        Tip("The collector can't keep up, and gc_tot_load does not show the waiting."),
        _MORE_HEAP,
        _MORE_WORKERS,
        Tip("A -XX:SoftMaxHeapSize below -Xmx starts cycles earlier.", ("ZGC",), since=13),
        _GENERATIONAL,
    ),
    "degenerated-gc": (Tip("The collector can't keep up."), _MORE_HEAP, _MORE_WORKERS),
    "hung-in-gc": (
        Tip(
            "See whether the process lives. If it is gone, look for a kill by the kernel or the "
            "container's memory limit. If not, look for swapping, a frozen VM or a blocked disk."
        ),
    ),
    "slow-safepoint": (
        Tip("One thread is slow to stop: a long loop, a large copy or a mapped file."),
        Tip("Add -XX:+SafepointTimeout and -XX:SafepointTimeoutDelay=200, to name it.", _HOTSPOT),
        Tip("Add -XX:+UseCountedLoopSafepoints.", ("Serial", "Parallel", "CMS"), 10),
    ),
    "cpu-starvation": (
        Tip("GC threads wait. Check for CPU throttling, busy neighbours and a slow log disk."),
        Tip("Keep -XX:ParallelGCThreads within the CPUs that it really gets.", _HOTSPOT[1:]),
        Tip("If the log is written in the pauses, add -Xlog:async.", since=17),
    ),
    "swapping": (
        Tip(
            "Check the host for swapping and for compaction of huge pages, and that the heap fits."
        ),
        Tip("Add -XX:+AlwaysPreTouch, and start the heap at its full size.", _HOTSPOT),
    ),
    "silent-jvm": (
        Tip("If it was not stopped on purpose, check the process, and then its shipper."),
    ),
    "clock-skew": (
        Tip(
            "Check the host's time service, and then its shipper. Gauges and alerts allow for the "
            "difference, but events and windows keep the log's own times."
        ),
    ),
    "objective-missed": (Tip("See the JVM's report, or change the objective in the policy file."),),
    "missing-events": (
        Tip(
            "Figures read low. Look for a rotated file that was never read, or lines that the "
            "shipper dropped. More or larger log files give it more time."
        ),
    ),
    "unreadable-log": (
        Tip(
            "Figures read low. See the examples in the dead letters, or at the end of analyze. "
            "Give the GC log a file of its own, and let nothing edit its lines."
        ),
    ),
    "mixed-log": (
        Tip(
            "One JVM gets the pauses of all, so its load reads high. Give each JVM a log file of "
            "its own, as with %t-%p in its name, and have the shipper send each line's path."
        ),
    ),
    "outlier-jvm": (
        Tip(
            "The cause is this JVM's own: its traffic, data, flags or age. See its other findings."
        ),
    ),
    "bad-host": (
        Tip("Look at the host: CPU contention, throttling, swap or its disk. Drain it if you can."),
    ),
    "restart-loop": (
        Tip(
            "See why the last run ended: its output, its exit status, the container's memory limit."
        ),
    ),
}
WIDESPREAD = "The cause is in the app, its traffic or its flags, not in one JVM or host."


def advice(code: str, setup: JvmSetup, facts: Collection[str] = ()) -> str:
    major = setup.major_version
    facts = [*facts, "recorded"] if setup.memory else facts
    texts = (tip.text for tip in TIPS[code] if tip.fits(setup.collector, major, facts))
    return " ".join(filter(None, (_unless_set(text, setup) for text in texts)))


def _unless_set(text: str, setup: JvmSetup) -> str | None:
    if not (switch := _SWITCH.search(text)):
        return text
    if setup.flags is None:
        return f"If it is not set yet, {text[0].lower()}{text[1:]}"
    return None if flag_values(setup.flags).get(switch[1]) == "true" else text
