"""The record of `gc-stacks`."""

from datetime import datetime

from pipeline.records.base import Labelled


class Stack(Labelled, kw_only=True):
    """How often a thread was seen in one stack during an interval. Frames are innermost first."""

    run: str
    start: datetime
    end: datetime
    thread: str | None = None
    thread_state: str | None = None
    count: int
    frames: list[str]
    app_id: str | None = None
    tag: str | None = None
