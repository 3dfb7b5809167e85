"""Statistics of any period, as merges of windows. Nothing is ever averaged."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from msgspec import structs

from pipeline.analysis.statistics.load import Load
from pipeline.analysis.statistics.totals import FIGURES, Totals
from pipeline.analysis.statistics.windows import window_figures
from pipeline.history.filters import SINCE, UNTIL, has_labels, labels_in, parameters_of, period_of
from pipeline.history.schema import DAY, HOUR, MERGED, MINUTE, SERIES
from pipeline.history.store import Store
from pipeline.history.table_ranges import is_within, table_ranges
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.answers import Grouping, Ranking
from pipeline.model.labels import SCOPE_NAMES, Labels, Scope, Source
from pipeline.model.window import Window

FEW_ROWS = 200

_WITHOUT_PERCENTILES = (
    *("start", "end", "observed_seconds", "load_sums"),
    *("pause_count", "full_count", "stall_count", "pause_max_seconds"),
)
_LOST = "(load_sums.1 + load_sums.3)"
# Only the order comes from these. The figures that are shown come from `Totals`, as everywhere.
_RANKS: dict[Ranking, str] = {
    "gc_tot_load": f"""if(
        source = 'log',
        load_sums.1 / nullIf(load_sums.2, 0) + load_sums.3 / nullIf(load_sums.4, 0),
        {_LOST} / nullIf(load_sums.2, 0))""",
    "gc_cores": f"""if(
        load_sums.2 > 0, {_LOST} / least(observed_seconds, toFloat64(end - start)), NULL)""",
    "pause_p99_seconds": """if(
        empty(sketch.2), NULL, arrayReduce('quantileExactWeighted(0.99)', sketch.2, sketch.3))""",
}
_RANKED_BY: dict[Ranking, tuple[str, ...]] = {
    "gc_tot_load": ("load_sums",),
    "gc_cores": ("load_sums", "observed_seconds", "start", "end"),
}
# The same rank straight from the windows. To merge their sketches first takes twice as long.
_P99_BUCKET = """if(
    max(notEmpty(sketch.buckets)),
    quantileExactWeightedArray(0.99)(sketch.buckets, sketch.counts), NULL)"""


class Page(NamedTuple):
    limit: int
    offset: int = 0

    def __str__(self) -> str:
        return f"LIMIT {self.limit:d} OFFSET {self.offset:d}"


class RowFilter(NamedTuple):
    """Only the rows whose columns of these names have one of these values."""

    names: tuple[str, ...] = ()
    values: Sequence[tuple[str, ...]] = ()

    def __str__(self) -> str:
        row_type = f"Tuple({', '.join('String' for _ in self.names)})"
        condition = f"tuple({', '.join(self.names)}) IN {{among:Array({row_type})}}"
        return "true" if not self.names else condition if self.values else "false"


class Windows(NamedTuple):
    """The windows that overlap a period. Whole hours and days come from their sums."""

    store: Store
    selection: Selection
    source: Source | None = None
    grain: int = DAY  # the longest sums that may be read
    among: RowFilter = RowFilter()

    def merged(
        self, keys: str, scope: Scope = "jvm", of: str = "{}", columns: Collection[str] = MERGED
    ) -> str:
        """A query with a row for each value of `keys`. `of` is a query that may add columns."""
        windows = of.replace("{}", self.each(scope, columns))
        return f"SELECT {keys}, {merged_columns(columns)} FROM ({windows}) GROUP BY {keys}"

    def rows(self, query: str, **more: Any) -> list[dict[str, Any]]:
        parameters = parameters_of(self.selection) | {
            "source": self.source or "",
            "among": list(self.among.values),
        }
        return self.store.database.rows(query, parameters | more)

    def by_step(
        self,
        names: Sequence[str],
        seconds: int,
        columns: Collection[str] = MERGED,
        page: Page | None = None,
    ) -> list[dict[str, Any]]:
        """A row for each step and series that has data. With a page, the oldest come first."""
        grain = next((length for length in (DAY, HOUR) if seconds % length == 0), MINUTE)
        windows = self._replace(grain=grain)
        keys = ", ".join(("step", *names, "source"))
        stepped = "SELECT *, intDiv(toUInt32(start), {seconds:UInt32}) AS step FROM ({})"
        query = windows.merged(keys, windows.narrowest_scope(names), stepped, columns)
        return windows.rows(f"{query} ORDER BY {keys} {page}" if page else query, seconds=seconds)

    def only(self, scope: Scope, members: Iterable[Labels]) -> "Windows":
        names = SCOPE_NAMES[scope]
        values = {tuple(getattr(each, name) or "" for name in names) for each in members}
        return self._replace(among=RowFilter(names, list(values)))

    def narrowest_scope(self, names: Collection[str]) -> Scope:
        """The stored scope with the fewest rows, among those that have these names."""
        needed = {*names, *self.selection.labels.given(), *self.among.names} - {"source"}
        scopes: tuple[Scope, ...] = ("role", "app", "app_role", "host", "jvm")
        return next(scope for scope in scopes if needed <= set(SCOPE_NAMES[scope]))

    def each(self, scope: Scope, wanted: Collection[str]) -> str:
        """A query of rows that hold each window once, from the longest sums that fit."""
        columns = ", ".join(dict.fromkeys((SERIES, "start", "end", *wanted)))
        return " UNION ALL ".join(
            f"SELECT {columns} FROM {table} FINAL WHERE {condition}"
            for table, condition in self._parts(scope)
        )

    def each_hour(self, scope: Scope, wanted: Collection[str]) -> str:
        """A query with a row for each series and hour. To group the sums anew takes far longer."""
        return " UNION ALL ".join(
            f"SELECT {SERIES}, {', '.join(wanted)} FROM {table} FINAL WHERE {condition}"
            if table == "stored_hours"
            else f"""
                SELECT {SERIES}, {merged_columns(wanted)} FROM {table} FINAL WHERE {condition}
                GROUP BY {SERIES}, hour"""
            for table, condition in self._replace(grain=HOUR)._parts(scope)
        )

    def _parts(self, scope: Scope) -> Iterator[tuple[str, str]]:
        """ClickHouse takes longer to plan most queries than to run them, so no part is idle."""
        since, until = period_of(self.selection)
        minutes, hours, days, expired = table_ranges(self.store, since, until, self.grain)
        chosen = f"scope = '{scope}' AND {has_labels(self.selection.labels)} AND {self.among}"
        if self.source:
            chosen += " AND source = {source:String}"
        overlaps = f"end > {SINCE} AND start < {UNTIL}"
        if minutes or not (hours or days):
            yield "stored_windows", f"{chosen} AND {is_within('hour', minutes)} AND {overlaps}"
        if hours or expired:
            read = is_within("hour", hours + expired)
            condition = self._by_app(scope, "stored_hours", f"{chosen} AND {read} AND {overlaps}")
            if expired:
                condition += f""" AND ({SERIES}, hour) NOT IN (
                    SELECT {SERIES}, hour FROM stored_windows
                    WHERE {chosen} AND {is_within("hour", expired)}
                )"""
            yield "stored_hours", condition
        if days:
            condition = f"{chosen} AND {is_within('day', days)}"
            yield "stored_days", self._by_app(scope, "stored_days", condition)

    def _by_app(self, scope: Scope, table: str, condition: str) -> str:
        """Sums are sorted by app, so to look its name up first saves reading the others."""
        labels = self.selection.labels
        if scope == "jvm" and (labels.jvm or labels.host) and labels.app is None:
            return f"{condition} AND app IN (SELECT app FROM {table} WHERE {condition})"
        return condition


def merged_columns(columns: Iterable[str]) -> str:
    return ", ".join(f"{MERGED[name]} AS {name}" for name in columns)


def statistics(
    windows: Windows, grouping: Grouping, ranking: Ranking | None, page: Page
) -> list[Window]:
    """A row for each name in the scope and each source: the worst first, or else by name."""
    names = (*names_of(grouping), "source")
    keys, scope = ", ".join(names), windows.narrowest_scope(names[:-1])
    if ranking is None:
        rows = windows.rows(f"{windows.merged(keys, scope)} ORDER BY {keys} {page}")
    elif page.limit > FEW_ROWS:
        rows = windows.rows(_ranked(windows.merged(keys, scope), ranking, keys, page))
    else:  # first from a few columns, so that only the worst rows' sketches are read
        found = windows.rows(_worst_keys(windows, ranking, keys, scope, page))
        values = [tuple(row[name] for name in names) for row in found]
        worst = windows._replace(among=RowFilter(names, values))
        rows = worst.rows(_ranked(worst.merged(keys, scope), ranking, keys, Page(page.limit)))
    return [_window(row, grouping) for row in rows]


def without_percentiles(windows: Windows, grouping: Grouping, page: Page) -> list[Window]:
    """Sketches are most of a table's bytes, and for scattered rows all of them would be read."""
    names = names_of(grouping)
    keys = ", ".join((*names, "source"))
    query = windows.merged(keys, windows.narrowest_scope(names), columns=_WITHOUT_PERCENTILES)
    return [_window(row, grouping) for row in windows.rows(f"{query} ORDER BY {keys} {page}")]


def _worst_keys(windows: Windows, ranking: Ranking, keys: str, scope: Scope, page: Page) -> str:
    if ranking == "pause_p99_seconds":
        return f"""
            SELECT {keys} FROM ({windows.each(scope, ("sketch",))}) GROUP BY {keys}
            ORDER BY {_P99_BUCKET} DESC NULLS LAST, {keys} {page}
        """
    narrow = windows.merged(keys, scope, columns=_RANKED_BY.get(ranking, (ranking,)))
    return _ranked(narrow, ranking, keys, page)


def _ranked(query: str, ranking: Ranking, keys: str, page: Page) -> str:
    rank = _RANKS.get(ranking, ranking)
    return f"SELECT * FROM ({query}) ORDER BY {rank} DESC NULLS LAST, {keys} {page}"


def series(windows: Windows, grouping: Grouping, step_seconds: int, page: Page) -> list[Window]:
    """A row for each step that has data, oldest first. Steps are aligned to the epoch."""
    return [whole_step(row, step_seconds) for row in steps(windows, grouping, step_seconds, page)]


def steps(windows: Windows, grouping: Grouping, step_seconds: int, page: Page) -> list[Window]:
    """As `series`, but a row spans only its data. A rate over the span needs that."""
    rows = windows.by_step(names_of(grouping), step_seconds, page=page)
    return [_window(row, grouping) for row in rows]


def whole_step(window: Window, step_seconds: int) -> Window:
    start = datetime.fromtimestamp(window.start.timestamp() // step_seconds * step_seconds, UTC)
    end = max(window.end, start + timedelta(seconds=step_seconds))
    return structs.replace(window, start=start, end=end)


def names_of(grouping: Grouping) -> tuple[str, ...]:
    return () if grouping == "fleet" else SCOPE_NAMES[grouping]


def load_in(row: dict[str, Any]) -> Load:
    return Load(row["observed_seconds"] or 0.0, *row["load_sums"])


def totals_in(row: dict[str, Any]) -> Totals:
    """Of a row of `Windows.merged`. Whatever column was not asked for is unknown."""
    _, buckets, counts = row.get("sketch") or (None, (), ())
    return Totals(
        load_in(row),
        dict(zip(buckets, counts, strict=True)),
        pool_used_max_bytes=row.get("pool_used_max_bytes") or None,
        **{name: row.get(name) for name in FIGURES},
    )


def _window(row: dict[str, Any], grouping: Grouping) -> Window:
    window = Window(
        scope="app" if grouping == "fleet" else grouping,
        source=row["source"],
        start=datetime.fromisoformat(row["start"]),
        end=datetime.fromisoformat(row["end"]),
        part=0,
        **window_figures(totals_in(row), row["source"]),
    )
    window.label(labels_in(row))
    return window
