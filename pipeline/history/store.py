"""Writes the history: records, their sums by hour and day, and the expiry of both.

Every step may be done twice with the same result. So the loader saves its place after a batch,
and after any failure it simply starts again from there.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pipeline.history.batch import AvroRow, container
from pipeline.history.database import Database, Parameters
from pipeline.history.schema import (
    DAY,
    HEAP,
    HOUR,
    MERGED,
    OPEN_SECONDS,
    SERIES,
    TRIED,
    migrate,
    read_state,
    write_state,
)
from pipeline.kafka.sinks.kinds import SINKS, SinkKind

CLOSING_SECONDS = 600  # after its end, an hour's windows seldom change

_KEY = f"scope, {SERIES}, start, end, part"
_SERIES_HOUR = f"toStartOfHour(start), scope, {SERIES}"
_SERIES_DAY = f"scope, toDate(hour), {SERIES}"
_IS_OPEN = f"toStartOfHour(start) BETWEEN {{open:UInt32}} AND {{open:UInt32}} + {OPEN_SECONDS - 1}"


class Retention(NamedTuple):
    """In days, from when a row was stored."""

    events: int = 14  # and samples and stacks
    windows: int = 45
    hours: int = 400  # and runs and findings

    def by_table(self) -> dict[str, int]:
        return {
            **dict.fromkeys(("events", "samples", "stacks"), self.events),
            "windows": self.windows,
            **dict.fromkeys(("hours", "jvms", "findings"), self.hours),
        }


class Store:
    minutes_since: int

    def __init__(self, database: Database) -> None:
        migrate(database)
        self.database = database
        self.open_hour = int(read_state(database, "open_hour") or 0)
        self.summed_until = int(read_state(database, "summed_until") or 0)  # days have their sums
        (self._last_stored,) = database.column("SELECT toUInt32(max(stored)) FROM stored_windows")
        self._find_ages()
        # The most seconds by which a window ends after the hour in which it begins.
        self.overhang = max(self._overhang(table) for table in ("hours", "windows"))

    @property
    def loading_since(self) -> int:
        """When the first window was stored. Once that has expired, the end of its day."""
        return min(self.minutes_since, self.began + DAY)

    def add(self, kind: SinkKind, rows: Sequence[AvroRow], now: float) -> None:
        stored = int(now)
        # A window belongs to the sum of its first day, so no earlier day may follow, even if the
        # clock is set back past midnight.
        stored += DAY if stored // DAY == self._last_stored // DAY - 1 else 0
        self._last_stored = stored
        self.database.insert_avro(f"stored_{kind}", container(SINKS[kind].record, rows, stored))
        if kind == "windows":
            self.minutes_since = min(self.minutes_since, stored)
            self.overhang = max(self.overhang, self._overhang("windows", stored))
            self._sum_late_windows(stored)

    def close_hours(self, now: float) -> None:
        """Sum the hours and days that have passed. Until then, queries read their parts."""
        open_hour = int(now - CLOSING_SECONDS) // HOUR * HOUR
        today = open_hour // DAY * DAY
        if today < self.summed_until:  # the clock was set back
            self._note_summed(today)
        if open_hour != self.open_hour:
            self._sum_hours(_IS_OPEN, {"open": self.open_hour})
            write_state(self.database, "open_hour", str(open_hour))
            self.open_hour = open_hour
        if today > self.summed_until:
            self._close_days(today)

    def expire(self, retention: Retention, now: float) -> None:
        """Whole days or months are dropped, which is quick and needs no free disk."""
        for table, days in retention.by_table().items():
            expired = f"""
                SELECT _partition_id FROM stored_{table}
                GROUP BY _partition_id HAVING max(stored) < {{before:UInt32}}
            """
            self._drop(table, expired, {"before": max(int(now) - days * DAY, 0)})
        # Days go with their hours. A sum that went sooner would never be made again.
        without_hours = """
            SELECT DISTINCT _partition_id FROM stored_days
            EXCEPT SELECT DISTINCT _partition_id FROM stored_hours
        """
        self._drop("days", without_hours, {})
        self._find_ages()

    def _drop(self, table: str, partitions: str, parameters: Parameters) -> None:
        for partition in self.database.column(partitions, parameters):
            self.database.execute(f"ALTER TABLE stored_{table} DROP PARTITION {int(partition)}")

    def _find_ages(self) -> None:
        self.minutes_since = self._first_stored("windows")  # no window of a later time has expired
        self.began = self._first_stored("hours")  # they are kept longest

    def _first_stored(self, table: str) -> int:
        query = f"SELECT toUInt32(if(count() > 0, min(stored), 4e9)) FROM stored_{table}"
        return int(*self.database.column(query))

    def _overhang(self, table: str, stored_since: int = 0) -> int:
        query = f"""
            SELECT max(toInt64(toUInt32(end)) - toUInt32(toStartOfHour(start))) FROM stored_{table}
            WHERE scope = 'role' AND stored >= {{since:UInt32}}
        """
        return max(int(*self.database.column(query, {"since": stored_since})) - HOUR, 0)

    def _close_days(self, today: int) -> None:
        """One at a time, since there may be a year of them."""
        unsummed = """
            SELECT DISTINCT toUInt32(toStartOfDay(hour)) AS day FROM stored_hours
            WHERE hour >= {since:UInt32} AND hour < {until:UInt32} ORDER BY day
        """
        for day in self.database.column(unsummed, {"since": self.summed_until, "until": today}):
            self._sum_days("toDate(hour) = toDate(toDateTime({day:UInt32}))", {"day": day})
            self._note_summed(day + DAY)
        self._note_summed(today)

    def _note_summed(self, until: int) -> None:
        write_state(self.database, "summed_until", str(until))
        self.summed_until = until

    def _sum_late_windows(self, stored: int) -> None:
        late = f"FROM stored_windows WHERE stored = {{stored:UInt32}} AND NOT ({_IS_OPEN})"
        parameters = {"stored": stored, "open": self.open_hour, "summed": self.summed_until}
        oldest = f"SELECT toUInt32(minOrNull(start)) {late}"
        if (start := self.database.column(oldest, parameters)[0]) is None:
            return
        self._sum_hours(f"({_SERIES_HOUR}) IN (SELECT {_SERIES_HOUR} {late})", parameters)
        if start < self.summed_until:
            days = f"SELECT scope, toDate(start), {SERIES} {late} AND start < {{summed:UInt32}}"
            self._sum_days(f"({_SERIES_DAY}) IN ({days})", parameters)

    def _sum_days(self, chosen: str, parameters: Parameters) -> None:
        statement = f"""
            INSERT INTO stored_days
                (scope, {SERIES}, day, stored, tried_max_bytes, {", ".join(MERGED)})
            SELECT scope, {SERIES}, toStartOfDay(hour) AS day, max(stored), {TRIED},
                {", ".join(MERGED.values())}
            FROM (SELECT *, {HEAP} FROM stored_hours FINAL WHERE {chosen})
            GROUP BY scope, {SERIES}, day, toYYYYMM(stored)
        """
        self.database.execute(statement, parameters)

    def _sum_hours(self, chosen: str, parameters: Parameters) -> None:
        """A window that was sent again on the next day stays in the sum of its first day."""
        statement = f"""
            INSERT INTO stored_hours (scope, {SERIES}, hour, stored, {", ".join(MERGED)})
            SELECT scope, {SERIES}, toStartOfHour(start) AS hour, day, {", ".join(MERGED.values())}
            FROM (SELECT * FROM stored_windows FINAL WHERE {chosen}) AS latest
            JOIN (
                SELECT {_KEY}, toStartOfDay(min(stored)) AS day
                FROM stored_windows WHERE {chosen} GROUP BY {_KEY}
            ) AS first USING ({_KEY})
            GROUP BY scope, {SERIES}, hour, day
        """
        self.database.execute(statement, parameters)
