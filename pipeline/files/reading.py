"""Reads logs on disk through the same core as the stream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from pipeline.errors import UserError
from pipeline.files.copies import Part, parts_of
from pipeline.files.logs import Log, live_file, no_gc_content
from pipeline.files.overlap import Overlap
from pipeline.files.period import Period
from pipeline.files.profiles import Profiles
from pipeline.files.source import LogFile
from pipeline.files.text import blocks
from pipeline.gclog.items import Item
from pipeline.gclog.reader import LogReader
from pipeline.gclog.wrappers import Unwrapper
from pipeline.profiler.decoding import MARKER, parted
from pipeline.records.event import Event
from pipeline.records.names import Names
from pipeline.records.sample import Sample
from pipeline.records.stack import Stack
from pipeline.runs.history import History
from pipeline.runs.reading import Reading
from pipeline.runs.run import Run
from pipeline.runs.track import Track
from pipeline.shippers.naming import log_name

UNPARSED_EXAMPLES = 5


@dataclass
class LineCounts:
    total: int = 0
    unparsed: int = 0
    too_long: int = 0
    repeated_events: int = 0  # where two files overlap
    unparsed_examples: list[str] = field(default_factory=list)

    def add_unparsed(self, texts: Sequence[str]) -> None:
        self.unparsed += len(texts)
        self.unparsed_examples += texts[: UNPARSED_EXAMPLES - len(self.unparsed_examples)]

    def add_repeats(self, items: Sequence[Item]) -> None:
        self.repeated_events += sum(isinstance(item, Event | Sample) for item in items)


@dataclass
class Logs:
    """A file that is bad costs only itself: it is noted, and the others are read."""

    logs: Sequence[Log]
    cpus: float | None = None
    period: Period = field(default_factory=Period)
    progress: Callable[[int], None] | None = None  # is told the stored bytes read so far
    new_reader: Callable[[], LogReader] = LogReader  # for each log
    on_repeat: Callable[[Event], None] | None = None  # is told what is left out where files overlap

    lines: LineCounts = field(default_factory=LineCounts)
    skipped: list[LogFile] = field(default_factory=list)  # found in a folder, and no GC log
    faults: list[str] = field(default_factory=list)
    last_runs: set[str] = field(default_factory=set)  # of each log
    _done_bytes: int = 0

    def read(self) -> Iterator[tuple[Log, LogFile, Reading]]:
        profiles = Profiles(self.cpus)
        for log in self.logs:
            for file, reading in self._read_log(log, profiles):
                yield log, file, reading
        for file, reading in profiles.readings():
            yield [file], file, self._chosen(reading, file)
        if len(self.skipped) == len(self.logs):
            self.faults.append(str(no_gc_content(self.skipped[0])))

    def events(self) -> Iterator[Event]:
        for log, _, reading in self.read():
            names = Names(jvm=log_name(str(log[0].path)))
            for seen in reading.observations:
                seen.event.label(names)
                yield seen.event

    def samples(self) -> Iterator[Sample]:
        for log, _, reading in self.read():
            for measure in reading.measures:
                measure.sample.jvm = measure.sample.jvm or log_name(str(log[0].path))
                yield measure.sample

    def stacks(self) -> Iterator[Stack]:
        for _, _, reading in self.read():
            yield from reading.stacks

    def is_last(self, run: Run) -> bool:
        """Whether --last-run keeps it. A profiled JVM has no log, and so is always its own last."""
        return run.id in self.last_runs or run.source == "profiler"

    def raise_faults(self) -> None:
        if self.faults:
            raise UserError("\n".join(self.faults))

    def _read_log(self, log: Log, profiles: Profiles) -> Iterator[tuple[LogFile, Reading]]:
        # A file's name need not be UTF-8.
        seed = str(log[0].path.absolute()).encode(errors="backslashreplace").decode()
        history, track = History(seed, self.cpus), Track(self.new_reader())
        counted = self.lines.total, self.lines.too_long
        n_faults, n_profiled = len(self.faults), profiles.lines
        live, overlap = live_file(log), Overlap(len(log))
        for part in parts_of(log):
            file, track.in_new_file = part.file, True
            overlap.next_file()
            try:
                for reading in self._read_part(part, track, history, profiles):
                    self._remove_repeats(reading, overlap)
                    yield file, self._chosen(reading, file)
                if file is log[-1]:
                    reading = track.finish(history, None)
                    self._remove_repeats(reading, overlap)
                    yield file, self._chosen(reading, file)
            except UserError as fault:
                self.faults.append(str(fault))
            if file is live and track.run:
                self.last_runs.add(track.run)
        profiled = profiles.lines > n_profiled
        if track.reader.recognised or profiled or len(self.faults) > n_faults:
            return
        self.lines.total, self.lines.too_long = counted
        if log[0].named:
            self.faults.append(str(no_gc_content(log[0])))
        else:
            self.skipped.append(log[0])

    def _read_part(
        self, part: Part, track: Track, history: History, profiles: Profiles
    ) -> Iterator[Reading]:
        first, end, left_out = part.first, part.end, LogReader()
        done, self._done_bytes = self._done_bytes, self._done_bytes + part.file.size
        for lines, too_long, stored_bytes in blocks(part.file):
            self.lines.total += len(lines) + too_long
            self.lines.too_long += too_long
            self.lines.add_repeats(left_out.read(lines[end:]))
            others, reports = _without_reports(lines[first:end], track.reader.unwrapper)
            first, end = max(first - len(lines), 0), max(end - len(lines), 0)
            reading = track.read(others, history, None)
            for line in reports:
                profiles.take(line, part.file, reading)
            yield reading
            if self.progress:
                self.progress(done + stored_bytes)
        self.lines.add_repeats(left_out.finish())

    def _remove_repeats(self, reading: Reading, overlap: Overlap) -> None:
        read = reading.observations
        self.lines.repeated_events += overlap.remove_from(reading)
        if self.on_repeat and len(reading.observations) < len(read):
            kept = set(map(id, reading.observations))
            for seen in read:
                if id(seen) not in kept:
                    self.on_repeat(seen.event)

    def _chosen(self, reading: Reading, file: LogFile) -> Reading:
        self.lines.add_unparsed(reading.unparsed)
        if not self.period.is_whole:
            try:
                reading.observations = list(filter(self.period.admits, reading.observations))
                reading.measures = list(filter(self.period.admits_sample, reading.measures))
            except UserError as fault:
                raise UserError(f"In {file}, {fault}.") from None
            reading.changed_runs.clear()
        return reading


def _without_reports(lines: list[str], unwrapper: Unwrapper) -> tuple[list[str], list[str]]:
    """A log's own lines, and the profiler's, which a container runtime may have split."""
    if not unwrapper.unfinished and MARKER not in "\n".join(lines):
        return lines, []
    return parted(list(unwrapper.unwrap(lines)))
