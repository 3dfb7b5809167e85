"""Scans each line of a classic log for tokens, once the concurrent records are cut out of it.

Another thread writes those of CMS and G1 into the middle of any line.
"""

import re

from pipeline.model.event import PAUSED, Event
from pipeline.parsers.details import add_cpu_times, cpu_times
from pipeline.parsers.event_text import extended
from pipeline.parsers.figures import DATE, NUMBER, SIZE, ImplausibleError, lazy, number, seconds
from pipeline.parsers.format import RECORD
from pipeline.parsers.hotspot_classic import contents, records, region_collectors, runtime
from pipeline.parsers.hotspot_classic.contents import TIMES
from pipeline.parsers.hotspot_classic.fast_path import read_common_line
from pipeline.parsers.hotspot_classic.records import Stamps, are_shuffled, spliced_stamps
from pipeline.parsers.hotspot_classic.state import ClassicState, Found, Scanner, Tokens
from pipeline.parsers.masking import clip, masked_line

# JDK 8 CMS: 2.667: [CMS-concurrent-mark: 0.010/0.014 secs] [Times: user=0.01 sys=0.00, ...]
# JDK 8 G1: 1.921: [GC concurrent-mark-end, 0.0136432 secs]
CONCURRENT = lazy(
    r"\[(?:(?:AS)?CMS-concurrent-(?P<cms>[a-z-]{1,40}+)"
    rf"(?:: (?P<cpu>{NUMBER})/(?P<wall>{NUMBER}) secs)?+\](?: {TIMES} ?)?+"
    r"|GC concurrent-(?P<g1>[a-z-]{1,40}+)"
    r"(?:, [^\[\]]{0,80}, avg [^ ]{1,9}+|, deleted \d++ entries,)?"
    rf"(?:,? (?P<seconds>{NUMBER})(?: secs?)?+)?+\])"
)

# The JVM writes a space before it, which a shipper may have trimmed.
_ABORTED_FOR_TIME = "CMS: abort preclean due to time "
_NAMES = {"root-region-scan": "Scan Root Regions"}

MAX_FRAGMENT_LENGTH = 4096

_TRIMMED_SIZES = lazy(rf"{SIZE}[-(]")
_DETAIL = lazy(r" {3,}+\[")
# JDK 8 G1:  [Times: user=0.02 sys=0.00, real=0.01 secs]
_TRAILING = lazy(r",? *+\[[A-Z ].*\d")
_OPENER = lazy(r"\[(?:Full )?GC\b")
_STAMP = lazy(rf"{DATE}: |\d[.,]\d{{3}}: ")

_last_resort = Tokens()


def cut_concurrent(log: ClassicState, text: str) -> tuple[str, bool]:
    """Read the concurrent records of a line. Return the rest, and whether a record ended the line.

    If one did, the line end was that record's, and the rest goes on in the next line.
    """
    rest, position = [], 0
    for found in CONCURRENT.finditer(text):
        before = text[position : found.start()]
        took = number(found["wall"] or found["seconds"] or "0")
        stamps = spliced_stamps(before, log.uptime_seconds, took, in_record=log.record is not None)
        log.uptime_seconds = stamps.stamp.uptime_seconds or log.uptime_seconds
        kept, stamp_text = before[: stamps.position], before[stamps.position :]
        aborted = kept.endswith(_ABORTED_FOR_TIME)
        try:
            _read_concurrent(log, found, stamps, position + stamps.position, aborted=aborted)
        except ImplausibleError:
            log.reject_once(found)
        rest.append(kept.removesuffix(_ABORTED_FOR_TIME).removesuffix(" ") if aborted else kept)
        if are_shuffled(stamp_text):  # some of them belong to the record that was interrupted
            rest.append(stamp_text)
        position = found.end()
    return "".join(rest) + text[position:], position > 0 and not text[position:].strip()


def _read_concurrent(
    log: ClassicState, found: re.Match[str], stamps: Stamps, stamps_begin: int, *, aborted: bool
) -> None:
    log.learn_collector("CMS" if found["cms"] else "G1")
    event = _cms_phase(log, found, aborted) if found["cms"] else _g1_phase(log, found, stamps)
    if event is not None:
        event.gc_id = stamps.gc_id
        if event.failures:
            remark = f" {_ABORTED_FOR_TIME}" if aborted else ""
            log.quote_line(event, remark + found.string[stamps_begin : found.end()])
        log.put(stamps.stamp.ends(event))


def _cms_phase(log: ClassicState, found: re.Match[str], aborted: bool) -> Event | None:
    if log.setup.hides_concurrent_time:
        log.learn(hides_concurrent_time=False)
    if not found["wall"]:
        return None
    event = _concurrent_phase(found["cms"], seconds(found["wall"]))
    event.concurrent_cpu_seconds = seconds(found["cpu"])
    event.failures = ("aborted-for-time",) if aborted else ()
    if found["user"]:
        add_cpu_times(event, cpu_times(found))
    return event


def _g1_phase(log: ClassicState, found: re.Match[str], stamps: Stamps) -> Event | None:
    phase = found["g1"]
    if phase == "mark-start":
        log.marking_began, log.marking_paused_seconds = stamps.stamp, 0.0
    elif phase == "mark-end":
        log.marking_began = None
    elif phase == "mark-abort":
        return _aborted_marking(log, stamps)
    if found["seconds"]:
        return _concurrent_phase(phase.removesuffix("-end"), seconds(found["seconds"]))
    return None


def _aborted_marking(log: ClassicState, stamps: Stamps) -> Event:
    """Such marking mostly stood still: in the pauses of a full heap, and the last, full one."""
    began, log.marking_began = log.marking_began, None
    elapsed = (began and stamps.stamp.since(began)) or 0.0
    event = _concurrent_phase("mark", elapsed)
    event.failures = ("aborted",)
    event.phase_seconds = {PAUSED: min(round(log.marking_paused_seconds, 7), elapsed)}
    return event


def _concurrent_phase(phase: str, duration_seconds: float) -> Event:
    name = _NAMES.get(phase) or phase.replace("-", " ").title()
    return Event(kind="concurrent", name=f"Concurrent {name}", duration_seconds=duration_seconds)


@_last_resort.on(r"\[(?:CMS-|GC )concurrent-")
def _damaged_concurrent(log: ClassicState, found: Found) -> None:
    log.reject_once(found)
    log.strangers += 1


# It opens like a pause, in a form that no token knows: [Full GC no such words 9K->1K(2K), 1.0 secs]
@_last_resort.on(r"\[(?:Full|Inc|Incremental) GC\b[^\[\]]*? secs?\]", distinctive=True)
@_last_resort.on(r"\[GC\b(?=[^\[\]]*?\d[BKMG]->\d)[^\[\]]*? secs?\]", distinctive=True)
@_last_resort.on(r"\[Eden: \d[^\[\]]*+\]")
def _not_understood(log: ClassicState, found: Found) -> None:
    log.reject_once(found)


@_last_resort.on(r"\[[^\[\]]*+\]")
def _other_bracket(log: ClassicState, found: Found) -> None:
    """An application's, or a detail that is not used. Nothing within it is ours."""


@_last_resort.on(r"\[")
def _unclosed_bracket(log: ClassicState, found: Found) -> None:
    log.strangers += 1


_SCANNER = Scanner(
    [*records.tokens, *contents.tokens, *region_collectors.tokens, *runtime.tokens, *_last_resort]
)
# An application's lines have these too.
_BRACKETS_ONLY = {_other_bracket, _unclosed_bracket, records.close_untimed}


class ClassicReader(ClassicState, tag="classic"):
    @staticmethod
    def claims(text: str) -> bool:
        return CONCURRENT.search(text) is not None or _SCANNER.finds_distinctive(text)

    @staticmethod
    def may_quote(text: str) -> bool:
        """A real record can lose its stamp to an application's line, but then it ends the line."""
        if "secs]" not in text or text.rstrip().endswith("]"):
            return False
        begins = opener.start() if (opener := _OPENER.search(text)) else 0
        return begins > 0 and not _STAMP.search(text, 0, begins)

    def read(self, text: str) -> bool:
        self.line_rejected = False
        is_clear = not (self.record or self.remark or self.brackets or self.fragment)
        if is_clear and read_common_line(self, text):
            return True
        if is_clear and self.may_quote(text) and self.has_stamps:
            self.reject(text)
            return True
        if self.record and not self.setup.splits_pauses:
            self.learn(splits_pauses=True)
        fragment, self.fragment = self.fragment, ""
        if self.record and not fragment and _TRIMMED_SIZES.match(text):
            text = " " + text
        if "concurrent-" not in text:
            return self._scan(fragment + text) or self._is_detail(text)
        rest, broken_off = cut_concurrent(self, text)
        whole = fragment + rest
        if broken_off:
            # After a closing bracket no token is cut in two, so a pause need not wait for more.
            cut = len(whole.rstrip()) if whole.rstrip().endswith("]") else 0
            if len(whole) - cut <= MAX_FRAGMENT_LENGTH:
                whole, self.fragment = whole[:cut], clip(whole[cut:], MAX_FRAGMENT_LENGTH)
        return self._scan(whole) or rest != text

    def finish(self) -> None:
        fragment, self.fragment = self.fragment, ""
        self._scan(fragment)
        self.release()
        self.abandon()

    def note_break(self) -> None:
        if self.closed_at is None:  # else the next file's first line says if any is missing
            self.marking_began = None  # the next abort may be another marking's

    def _is_detail(self, text: str) -> bool:
        """Most of G1's lines are these, and no other format need look at them."""
        return self.held is not None and _DETAIL.match(text) is not None

    def _scan(self, text: str) -> bool:
        if (held := self.held) and held.text and held.real_seconds is None and _trails(text):
            held.text = extended(held.text, text)
        is_ours = has_token = False
        for found in _SCANNER.pattern.finditer(text):
            _, handler, distinctive = _SCANNER.tokens[found.lastgroup]
            is_ours |= distinctive
            has_token = has_token or handler not in _BRACKETS_ONLY
            try:
                handler(self, found)
            except ImplausibleError:
                self.reject_once(found)
                self.remark = self.record = None
                self.brackets = []
        self.strangers = 0
        if has_token and self.record:
            self.raw_lines[RECORD].append(text)
        return is_ours


def _trails(text: str) -> bool:
    """Whether this is one of the lines of detail that come after a record."""
    if not _TRAILING.match(text) or (_SCANNER.finds_distinctive(text) and "[Eden: " not in text):
        return False
    return _DETAIL.match(text) is not None or masked_line(text) == text
