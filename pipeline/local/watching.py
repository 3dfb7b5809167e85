"""From the windows topic to the screen."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NoReturn

from pipeline.kafka.reading import SinkReader
from pipeline.records.window import Window
from pipeline.reports.fleet import Fleet
from pipeline.reports.fleet_screen import FleetScreen
from pipeline.settings import Settings
from pipeline.sinks.selection import Selection

_REFRESH_SECONDS = 1.0


def read_fleet(settings: Settings, selection: Selection, fleet: Fleet) -> Fleet:
    with SinkReader(settings, "windows") as reader:
        fleet.add(_selected(reader.to_end(), selection))
    return fleet


def watch_fleet(
    settings: Settings,
    selection: Selection,
    screen: FleetScreen,
    alive: Callable[[], None] = lambda: None,
) -> NoReturn:
    """Until Ctrl-C, or until `alive` raises."""
    fleet = Fleet()
    with SinkReader(settings, "windows") as reader, screen.live() as show:
        fleet.add(_selected(reader.to_end(), selection))
        while True:
            alive()
            show(fleet)
            deadline = time.monotonic() + _REFRESH_SECONDS
            while (left := deadline - time.monotonic()) > 0:
                fleet.add(_selected(reader.poll(left), selection))


def _selected(records: Iterable[object], selection: Selection) -> Iterator[Window]:
    return (r for r in records if isinstance(r, Window) and selection.admits(r))
