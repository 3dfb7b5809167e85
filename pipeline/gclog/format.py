"""What the readers of all formats share: their interface, and the way out for their items."""

from functools import cached_property

from msgspec import Struct, structs

from pipeline.gclog.items import Item, Mark, Setup, Unparsed
from pipeline.gclog.text import MAX_LINE_LENGTH, clip, redact
from pipeline.records.event import Event

PATIENCE_SECONDS = 1.0
PATIENCE_FOR_SIZES_SECONDS = 15.0
MAX_QUEUED_EVENTS = 16


class Format(Struct, dict=True, omit_defaults=True):
    """The state of one log's reader. A subclass has a tag, and defines `claims` and `read`.

    At most one complete event is `held`, for the detail lines that trail it. The next event
    releases it, unless it `lacks_sizes` that are sure to come: then the others are `queued`
    behind it, so events leave in the order in which they ended.
    """

    setup: Setup = Setup()
    held: Event | None = None
    lacks_sizes: bool = False
    queued: list[Event] = []

    @cached_property
    def ready(self) -> list[Item]:
        """The output. It is taken after every call, and so is no part of the saved state."""
        return []

    @staticmethod
    def claims(text: str) -> bool:
        """Whether this line can only be of this format."""
        raise NotImplementedError

    def read(self, text: str) -> bool:
        """Take one line. False says that it is foreign, so another format may claim it."""
        raise NotImplementedError

    def finish(self) -> None:
        self.release()

    def settle(self, quiet_seconds: float) -> None:
        if quiet_seconds >= (PATIENCE_FOR_SIZES_SECONDS if self.lacks_sizes else PATIENCE_SECONDS):
            self.release()

    def put(self, event: Event) -> None:
        if self.lacks_sizes and len(self.queued) < MAX_QUEUED_EVENTS:
            self.queued.append(event)
        else:
            self.release()
            self.ready.append(event)

    def hold(self, event: Event, *, lacks_sizes: bool = False) -> None:
        self.release()
        self.held, self.lacks_sizes = event, lacks_sizes

    def release(self) -> None:
        if self.held is not None:
            self.ready.append(self.held)
            self.ready.extend(self.queued)
            self.held, self.lacks_sizes, self.queued = None, False, []

    def reject(self, text: str) -> None:
        self.ready.append(Unparsed(redact(clip(text, MAX_LINE_LENGTH))))

    def learn(self, **facts: object) -> None:
        setup = structs.replace(self.setup, **facts)
        if setup != self.setup:
            self.setup = setup
            self.ready.append(setup)

    def learn_collector(self, collector: str | None) -> None:
        if collector and collector != self.setup.collector:
            self.learn(collector=collector)

    def start_run(self) -> None:
        """A JVM starts, so nothing that is known of the last one holds."""
        self.finish()
        self.ready.append(Mark.START)
        for field, value in structs.asdict(type(self)()).items():
            setattr(self, field, value)

    def end_run(self) -> None:
        self.release()
        self.ready.append(Mark.EXIT)
