"""J9 2.3 and 2.4, of Java 5 and 6. A pause is an `af`, `sys` or `con` element."""

from pipeline.gclog.j9.state import Handlers, J9State
from pipeline.gclog.j9.tags import Tag
from pipeline.gclog.local_dates import c_date
from pipeline.gclog.spaces import total

_CAUSES = {"af": "Allocation Failure", "sys": "System.gc()", "con": "Concurrent Collection"}

handlers = Handlers()


# <af type="nursery" id="3" timestamp="Jan 31 12:00:00 2026" intervalms="900.000">
@handlers.on(*_CAUSES)
def _begin(log: J9State, tag: Tag) -> None:
    date, event = c_date(tag.get("timestamp", "")), tag.get("event", "collection")
    if event == "kickoff":
        log.concurrent_since = date
    elif event == "collection":
        if tag.name == "con":
            log.end_concurrent(date)
        pause = log.begin_pause()
        pause.start, pause.cause = date, _CAUSES[tag.name]


@handlers.on("gc")
def _collecting(log: J9State, tag: Tag) -> None:
    log.note_collection(tag.get("type", ""))
    log.collected = True


@handlers.on("nursery", "tenured")
def _level(log: J9State, tag: Tag) -> None:
    if log.pause and "freebytes" in tag:
        log.note_level(tag.name, tag.size("freebytes"), tag.size("totalbytes"))


# <time totalms="20.500" />
@handlers.on("time")
def _end(log: J9State, tag: Tag) -> None:
    if "totalms" in tag:
        pause = log.current()
        pause.duration_seconds = tag.seconds("totalms")
        pause.young, pause.old = log.usage("nursery"), log.usage("tenured")
        pause.heap = total(pause.young, pause.old) if pause.young and pause.old else pause.old
        log.end_pause(pause)
