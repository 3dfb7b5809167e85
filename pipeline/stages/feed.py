"""What is kept of one log in the stream: its files and its runs."""

from msgspec import Struct, field

from pipeline.diagnosis.log_watch import LogWatch
from pipeline.records.names import Names
from pipeline.runs.history import History
from pipeline.runs.track import Track
from pipeline.shippers.line import Line, Origin, Report, Spot
from pipeline.shippers.ordering import FileOrder, latest
from pipeline.stages.contract import Place
from pipeline.stages.flood import Allowance, Deferral

NO_OFFSETS = ""  # the name of the one file that all such lines of a feed are taken to be
_FORMER = "~"  # in the name of a file whose inode, path or fingerprint another has taken
DOUBTFUL_BYTES = 64 * 1024


class File(Struct, omit_defaults=True):
    order: FileOrder
    came_at: float
    first_turn: int
    active_at: float = 0.0
    last_turn: int = 0
    started: bool = False  # its turn has come
    track: Track | None = None


class Feed(Struct, omit_defaults=True):
    names: Names
    history: History
    place: Place  # of the first of its latest lines
    profiled: bool = False
    files: dict[str, File] = {}
    doubtful: dict[str, list[Line]] = {}  # see `Sorting`; of one file, by its name
    turn: int = 0  # counts chunks, since a whole batch comes at one time
    active_at: float = 0.0
    empty_windows: float = 0.0  # spent of the allowance that `tally` gives each feed
    examples: int = 0  # unparsed lines sent to the dead letters
    # Of a profiled JVM: samples that wait to be put in order, and the latest records' digests.
    reports: list[Report] = []
    reports_since: float = 0.0
    seen: dict[int, None] = {}
    furthest: dict[str, Spot] = {}  # in each file that those came from
    allowance: Allowance = field(default_factory=Allowance)
    deferral: Deferral | None = None
    since: int = -1  # how far its partition had been read when it came into the table
    gate: str = ""  # see `deferring`
    log_watch: LogWatch | None = None
    new_line_at: float | None = None  # as `active_at`, but a repeat is no sign of life
    event_at: float | None = None  # when the latest event came, which may be long after it happened

    @classmethod
    def begin(cls, name: str, names: Names, place: Place, profiled: bool, now: float) -> "Feed":
        return cls(names, History(f"{name} {now}"), place, profiled, active_at=now)

    @property
    def holding(self) -> bool:
        files = self.files.values()
        return bool(self.reports) or any(
            file.order.waiting or (file.track and file.track.holding) for file in files
        )

    @property
    def waiting_bytes(self) -> int:
        return sum(file.order.waiting_bytes for file in self.files.values())

    def touch(self, name: str, origin: Origin, now: float) -> File:
        self.turn += 1
        if (file := self.files.get(name)) is None:
            file = self.files[name] = File(FileOrder(origin.fingerprinted), now, self.turn)
        file.active_at, file.last_turn = now, self.turn
        return file

    def formers(self, name: str) -> list[str]:
        """The files that went by this name before, oldest first."""
        return [other for other in self.files if other.startswith(name + _FORMER)]

    def doubt(self, name: str, lines: list[Line]) -> None:
        read_at = self.files[name].order.read_at
        kept = [line for line in self.doubtful.get(name, ()) if line.read_at > read_at] + lines
        self.doubtful = {name: latest(kept, DOUBTFUL_BYTES)} if kept else {}

    def came_before_head(self, name: str, head: Line) -> list[Line]:
        """The lines of a new file that were taken for repeats, since they overtook its head."""
        doubtful = self.doubtful.pop(name, ())
        return [x for x in doubtful if x.offset > head.offset and x.read_at >= head.read_at]

    def replace(self, name: str, line: Line) -> None:
        """This line shows that another file has the name: one that had it before, or a new one."""
        known = [other for other in self.formers(name) if self.files[other].order.began_with(line)]
        self.files[f"{name}{_FORMER}{self.turn}"] = self.files.pop(name)
        if known:
            self.files[name] = self.files.pop(known[-1])
