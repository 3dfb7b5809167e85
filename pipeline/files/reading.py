"""Reads logs on disk through the same core as the stream."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from pipeline.analysis.policy import Policy
from pipeline.errors import UserError
from pipeline.files.logs import Log, live_file, no_gc_content, start_of
from pipeline.files.order import blocks_in_order
from pipeline.files.parallel import children_for, parsed_in_parallel
from pipeline.files.parsed_block import ParsedBlock
from pipeline.files.period import Period
from pipeline.files.profiles import Profiles
from pipeline.files.source import Block, LogFile, NotALogError, lines_of
from pipeline.ingest.counted import CountedEvents
from pipeline.ingest.log_names import log_name
from pipeline.ingest.result import ParseResult
from pipeline.ingest.rule_evaluator import diagnose
from pipeline.ingest.run import Run
from pipeline.ingest.run_index import RunIndex
from pipeline.ingest.session import MAX_SHARED_LINES, ParserSession
from pipeline.model.event import Event
from pipeline.model.labels import Labels
from pipeline.model.sample import Sample, Stack
from pipeline.parsers.event_text import NOTABLE_SECONDS
from pipeline.parsers.profiler.decoding import MARKER, parted
from pipeline.parsers.reader import LogReader

UNPARSED_EXAMPLES = 5
# Files can afford more than the stream.
KEPT_HASHES = 2000
KEPT_RUNS = 2000


@dataclass
class LineCounts:
    total: int = 0
    unparsed: int = 0
    too_long: int = 0
    repeated_events: int = 0  # where files overlap
    unparsed_examples: list[str] = field(default_factory=list)

    def add_unparsed(self, texts: Sequence[str]) -> None:
        self.unparsed += len(texts)
        self.unparsed_examples += texts[: UNPARSED_EXAMPLES - len(self.unparsed_examples)]


@dataclass
class LogSet:
    """A file that is bad costs only itself: it is noted, and the others are read."""

    logs: Sequence[Log]
    cpus: float | None = None
    period: Period = field(default_factory=Period)
    progress: Callable[[int], None] | None = None  # is told the stored bytes read so far
    new_reader: Callable[[], LogReader] = LogReader  # for each log
    on_repeat: Callable[[Event], None] | None = None  # is told what is left out where files overlap
    on_result: Callable[[LogFile, ParseResult], None] | None = None  # sees any period
    notable_seconds: float = NOTABLE_SECONDS  # it may be changed while the logs are read
    may_fork: bool = False  # if `notable_seconds` stays, and readers change only themselves

    lines: LineCounts = field(default_factory=LineCounts)
    skipped: list[LogFile] = field(default_factory=list)  # found in a folder, and no GC log
    faults: list[str] = field(default_factory=list)
    last_runs: set[str] = field(default_factory=set)  # of each log
    _run_ids: set[str] = field(default_factory=set)
    _done_bytes: int = 0

    def read(self) -> Iterator[tuple[Log, LogFile, ParseResult]]:
        profiles = Profiles(self.cpus)
        for log in self.logs:
            for file, result in self._read_log(log, profiles):
                yield log, file, result
        for file, result in profiles.results():
            yield [file], file, self._chosen(result, file)
        if len(self.skipped) == len(self.logs):
            self.faults.append(str(no_gc_content(self.skipped[0])))

    def events(self) -> Iterator[Event]:
        policy = Policy()
        for log, _, result in self.read():
            labels = Labels(jvm=log_name(str(log[0].path)))
            diagnose(result, policy, labels)  # the rules are what fills in `live_bytes`
            for timed in result.events:
                timed.event.label(labels)
                yield timed.event

    def samples(self) -> Iterator[Sample]:
        for log, _, result in self.read():
            for timed in result.samples:
                timed.sample.jvm = timed.sample.jvm or log_name(str(log[0].path))
                yield timed.sample

    def stacks(self) -> Iterator[Stack]:
        for _, _, result in self.read():
            yield from result.stacks

    def is_last(self, run: Run) -> bool:
        """Whether --last-run keeps it. A profiled JVM has no log, and so is always its own last."""
        return run.id in self.last_runs or run.source == "profiler"

    def raise_faults(self) -> None:
        if self.faults:
            raise UserError("\n".join(self.faults))

    def _read_log(self, log: Log, profiles: Profiles) -> Iterator[tuple[LogFile, ParseResult]]:
        counted = self.lines.total, self.lines.too_long
        n_faults, n_profiled = len(self.faults), profiles.lines
        session = yield from self._read_files(log, profiles)
        profiled = profiles.lines > n_profiled
        if session.reader.recognised or profiled or len(self.faults) > n_faults:
            return
        self.lines.total, self.lines.too_long = counted
        if log[0].named:
            self.faults.append(str(no_gc_content(log[0])))
        else:
            self.skipped.append(log[0])

    def _read_files(
        self, log: Log, profiles: Profiles
    ) -> Generator[tuple[LogFile, ParseResult], None, ParserSession]:
        """Returns the session that has read furthest.

        The others hold the last event of a file that another overlaps. That event may be cut
        short, so it counts only at the end, if no other file has had it whole.
        """
        runs = RunIndex("", KEPT_HASHES, self.cpus, max_runs=KEPT_RUNS, ids_elsewhere=self._run_ids)
        sessions, live = [ParserSession(self.new_reader())], live_file(log)
        for before, file in zip((None, *log), log, strict=False):
            is_copy = before and _choose_session(sessions, file, runs)
            session, n_faults = sessions[0], len(self.faults)
            session.cursor.in_other_jstat |= bool(
                before and before.jstat_series != file.jstat_series
            )
            try:
                for result in self._read_file(file, log, session, runs, profiles):
                    yield file, self._chosen(result, file)
                if file is not log[-1]:
                    yield file, self._chosen(session.end_file(runs, None, file is live), file)
                if is_copy and (session.cursor.replaying or session.cursor.waiting):
                    sessions[:2] = reversed(sessions[:2])  # it ended within the other
                for unfinished in sessions if file is log[-1] else ():
                    result = unfinished.finish(runs, None)
                    if len(self.faults) > n_faults:  # the log may well go on in what was not read
                        result.left_in_pause = None
                    yield file, self._chosen(result, file)
            except UserError as fault:  # the log lacks the clock that the period is given by
                self.faults.append(str(fault))
            if file is live:
                self.last_runs.add(session.cursor.run or "")
        for run in runs.runs:  # an analysis keeps all logs' runs, and needs only where each began
            run.counted, run.sequence = CountedEvents(run.counted.ranges[:1]), None
        return sessions[0]

    def _read_file(
        self, file: LogFile, log: Log, session: ParserSession, runs: RunIndex, profiles: Profiles
    ) -> Iterator[ParseResult]:
        """As far as it can be read."""
        done, self._done_bytes = self._done_bytes, self._done_bytes + file.size
        try:
            for block in self._parse_file(file, session):
                self.lines.total += block.n_lines
                self.lines.too_long += block.too_long
                result = session.count(block.items, block.shared_lines, runs, None)
                for line in block.profiler_records:
                    profiles.take(line, file, result)
                yield result
                if self.progress:
                    self.progress(done + block.stored_bytes)
        except UserError as fault:
            if file.named or len(log) > 1 or not isinstance(fault, NotALogError):
                self.faults.append(str(fault))

    def _parse_file(self, file: LogFile, session: ParserSession) -> Iterator[ParsedBlock]:
        blocks = blocks_in_order(file)
        if self.may_fork and (children := children_for(file)):
            return parsed_in_parallel(blocks, session, self._parse_block, children)
        return (self._parse_block(session, block) for block in blocks)

    def _parse_block(self, session: ParserSession, block: Block) -> ParsedBlock:
        (text, too_long, stored_bytes), lines = block, block.lines()
        others, records, unwrapper = lines, list[str](), session.reader.unwrapper
        if unwrapper.unfinished or MARKER in text:  # a runtime may have split a profiler's record
            others, records = parted(list(unwrapper.unwrap(lines)))
        items, shared = session.parse(others, self.notable_seconds)
        return ParsedBlock(items, shared, records, len(lines) + too_long, too_long, stored_bytes)

    def _chosen(self, result: ParseResult, file: LogFile) -> ParseResult:
        self._run_ids.update(result.changed_runs)
        self.lines.add_unparsed(result.unparsed)
        self.lines.repeated_events += len(result.repeats)
        for repeat in result.repeats:
            if self.on_repeat and isinstance(repeat, Event):
                self.on_repeat(repeat)
        if self.on_result:
            self.on_result(file, result)
        if not self.period.is_whole:
            try:
                result.events = list(filter(self.period.admits, result.events))
                result.samples = list(filter(self.period.admits_sample, result.samples))
            except UserError as fault:
                raise UserError(f"In {file}, {fault}.") from None
            result.changed_runs.clear()
            result.restarts.clear()
        return result


def _choose_session(sessions: list[ParserSession], file: LogFile, runs: RunIndex) -> bool:
    """Put first the session that is to read a further file. True if the file overlaps another."""
    furthest, start = sessions[0], start_of(file)
    lines = [] if file.is_pipe else list(islice(lines_of(file), MAX_SHARED_LINES))
    shared = furthest.shared_lines(lines, start, runs)
    if not shared and furthest.overlaps(start, runs):
        sessions.insert(0, furthest.fork())
        return True
    furthest.begin_file(shared)
    return False
