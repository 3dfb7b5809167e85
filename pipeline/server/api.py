"""The routes of the JSON API. Each only reads, with a query of ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response

from pipeline.analysis.experiments.measures import parse_scoring
from pipeline.analysis.sizing.suggestion import Sizing
from pipeline.analysis.statistics.windows import cores_lost
from pipeline.errors import UserError, did_you_mean
from pipeline.files.policy_file import CODES
from pipeline.files.policy_watcher import PolicyWatcher
from pipeline.history import comparisons, records, windows
from pipeline.history.cost import cost_finder
from pipeline.history.filters import period_of
from pipeline.history.loader import Loader
from pipeline.history.proposals import proposals as next_flags
from pipeline.history.schema import HOUR
from pipeline.history.usage import sizings
from pipeline.history.windows import Windows
from pipeline.model.answers import (
    Change,
    Comparison,
    Cost,
    FindingDetail,
    FindingRow,
    Prices,
    RunRow,
    StackRow,
    Status,
)
from pipeline.model.event import Event
from pipeline.model.experiment import Scoring
from pipeline.model.finding import RANK
from pipeline.model.labels import Labels
from pipeline.model.sample import Sample
from pipeline.model.tuning import Proposal
from pipeline.model.units import as_date
from pipeline.model.window import Window
from pipeline.server import requests
from pipeline.server.answers import Error, Rows, Statistics, as_json, described
from pipeline.server.settings import ServeSettings
from pipeline.server.status import age_seconds, expiry_warning, status_of, warnings_of
from pipeline.views.documents import statistics_row

F = TypeVar("F", bound=Callable[..., Response])

router = APIRouter(
    prefix="/api/v1",
    responses={
        400: described(Error, "A parameter is wrong, or the request is past a limit."),
        401: described(Error, "The token is missing or wrong."),
        403: described(Error, "The Host header is not one of this server's names."),
        429: described(Error, "The server is busy."),
        503: described(Error, "The database does not answer."),
        "4XX": described(Error, "The request is refused."),
    },
)


@dataclass
class Service:
    settings: ServeSettings
    loader: Loader
    policy: PolicyWatcher

    @property
    def scoring(self) -> Scoring:
        return parse_scoring(self.settings.fitness_percentile, self.settings.fitness_weights)

    def owner_of(self, jvm: Labels) -> str | None:
        return self.policy.policy.of(jvm).owner

    def prices(self, core_hour: float | None, gib_hour: float | None) -> Prices:
        """Those of a request win over the server's own."""
        return Prices(
            self.settings.core_hour_price if core_hour is None else core_hour,
            self.settings.gib_hour_price if gib_hour is None else gib_hour,
        )


class ApiRequest:
    """One request, and what it takes to answer it."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.service: Service = request.app.state.service
        self.store = self.service.loader.store
        self.database = self.store.database
        _refuse_repeats(request)

    def rows(
        self,
        asked: requests.Filters,
        found: Sequence[Any],
        cursor: str | None = None,
        warnings: Sequence[str] = (),
    ) -> Response:
        """`found` has one row past the limit if there is another page."""
        loader, (since, _) = self.service.loader, period_of(asked.selection)
        unknown = [] if found else records.unknown_names(self.database, asked.selection.labels)
        cursor = cursor or str(asked.page.offset + asked.limit)
        return as_json(
            Rows(
                [row for row in found[: asked.limit] if row is not None],
                self._next(asked, cursor) if len(found) > asked.limit else None,
                as_date(loader.progress.complete_until),
                age_seconds(loader),
                [*unknown, *warnings, *warnings_of(loader, since)],
            )
        )

    def page_of(
        self, asked: requests.Filters, whole: Sequence[Any], warnings: Sequence[str] = ()
    ) -> Response:
        return self.rows(asked, _paged(asked, whole), warnings=warnings)

    def expired(self, asked: requests.Filters, table: str) -> list[str]:
        return expiry_warning(self.service.loader, table, asked.selection.since)

    def records(
        self, asked: requests.Filters, table: str, found: Sequence[tuple[Any, records.PageCursor]]
    ) -> Response:
        last = found[: asked.limit][-1][1] if found else ()
        rows, cursor = [record for record, _ in found], "-".join(map(str, last))
        return self.rows(asked, rows, cursor, self.expired(asked, table))

    def statistics(self, asked: requests.StatsRequest, found: Sequence[Window]) -> Response:
        names = windows.names_of(asked.scope)
        return self.rows(asked, [statistics_row(window, names, asked.sketch) for window in found])

    def _next(self, asked: requests.Filters, cursor: str) -> str:
        """With dates in place of any time ago, so that all pages are of one period."""
        times = {"from": asked.selection.since, "to": asked.selection.until}
        fixed = {name: time.isoformat() for name, time in times.items() if time}
        fixed["cursor"] = cursor
        kept = [pair for pair in self._request.query_params.multi_items() if pair[0] not in fixed]
        return f"{self._request.url.path}?{urlencode([*kept, *fixed.items()])}"


def _refuse_repeats(request: Request) -> None:
    """FastAPI would take the last, so `app=a&app=b` would pass for an answer about both."""
    route, given = request.url.path.rpartition("/")[2], request.query_params
    for name in given:
        if given.getlist(name)[1:] and (route, name) not in requests.LISTS:
            raise UserError(f"Parameter {name}: Give it once.")


def _paged(asked: requests.Filters, whole: Sequence[Any]) -> Sequence[Any]:
    return whole[asked.page.offset :][: asked.page.limit]


Answer = Annotated[ApiRequest, Depends()]


def _route(path: str, answer: Any) -> Callable[[F], F]:
    return router.get(path, responses={200: described(answer)})


@_route("/status", Status)
def status(answer: Answer) -> Response:
    """How old the history is, what stops the loader, and what it has missed."""
    return as_json(status_of(answer.service.loader))


@_route("/stats", Rows[Statistics])
def stats(asked: Annotated[requests.StatsRequest, Query()], answer: Answer) -> Response:
    """The statistics of each JVM, app, host or role over a period. With no `from`, of all time."""
    chosen = Windows(answer.store, asked.selection, asked.source)
    return answer.statistics(asked, windows.statistics(chosen, asked.scope, None, asked.page))


@_route("/worst", Rows[Statistics])
def worst(asked: Annotated[requests.WorstRequest, Query()], answer: Answer) -> Response:
    """The same rows, the worst first. With no `from`, of a day."""
    chosen = Windows(answer.store, asked.selection, asked.source)
    return answer.statistics(asked, windows.statistics(chosen, asked.scope, asked.by, asked.page))


@_route("/series", Rows[Statistics])
def series(asked: Annotated[requests.SeriesRequest, Query()], answer: Answer) -> Response:
    """The statistics of each step of a period that has data. With no `from`, of a day."""
    chosen = Windows(answer.store, asked.selection, asked.source)
    names, step = windows.names_of(asked.scope), asked.step_seconds
    rows = [
        # The period may hold only a part of its first step and its last.
        statistics_row(windows.whole_step(data, step), names, asked.sketch)
        | {"gc_cores": cores_lost(data)}
        for data in windows.steps(chosen, asked.scope, step, asked.page)
    ]
    needs_minutes = step % HOUR > 0
    warnings = answer.expired(asked, "windows") if needs_minutes else []
    return answer.rows(asked, rows, warnings=warnings)


@_route("/findings", Rows[FindingRow])
def findings(asked: Annotated[requests.FindingsRequest, Query()], answer: Answer) -> Response:
    """Root causes with their effects, the gravest first. With no `from`, of a week."""
    chosen = [
        row
        for row in records.findings(answer.database, asked.selection, asked.open, asked.scope)
        if asked.code in (None, row.code, *(effect.code for effect in row.effects))
        and RANK[row.severity] >= RANK[asked.severity or "info"]
    ]
    if asked.code and asked.code not in CODES and not chosen:
        hint = did_you_mean(asked.code, CODES)
        return answer.page_of(asked, [], [f"No finding has the code {asked.code}.{hint}"])
    return answer.page_of(asked, chosen)


@_route("/findings/{episode:path}", FindingDetail)
def finding(episode: str, answer: Answer) -> Response:
    """One finding, with its cause, its effects, and the events that show it."""
    detail = records.finding_detail(answer.database, episode)
    return as_json(detail) if detail else as_json(Error("No finding has that episode."), 404)


@_route("/events", Rows[Event])
def events(asked: Annotated[requests.EventsRequest, Query()], answer: Answer) -> Response:
    """Pauses and other events, by the time of their end. Notable ones have their log lines."""
    found = records.events(
        answer.database, asked.selection, asked.only, asked.after, asked.page.limit
    )
    return answer.records(asked, "events", found)


@_route("/samples", Rows[Sample])
def samples(asked: Annotated[requests.Filters, Query()], answer: Answer) -> Response:
    """The records of jvm-profiler and the rows of jstat, by time."""
    found = records.samples(answer.database, asked.selection, asked.after, asked.page.limit)
    return answer.records(asked, "samples", found)


@_route("/runs", Rows[RunRow])
def runs(asked: Annotated[requests.WeekRequest, Query()], answer: Answer) -> Response:
    """The JVM processes of a period, the latest first. With no `from`, of a week."""
    return answer.rows(asked, records.runs(Windows(answer.store, asked.selection), asked.page))


@_route("/stacks", Rows[StackRow])
def stacks(asked: Annotated[requests.StacksRequest, Query()], answer: Answer) -> Response:
    """Stack samples, merged, the most frequent first."""
    found = records.stacks(answer.database, asked.selection, asked.state, asked.page)
    return answer.rows(asked, found, warnings=answer.expired(asked, "stacks"))


@_route("/changes", Rows[Change])
def changes(asked: Annotated[requests.ChangesRequest, Query()], answer: Answer) -> Response:
    """Changes of an app's version, JDK, heap or flags, latest first. With no `from`, of 30 days."""
    found = comparisons.changes(answer.store, asked.selection)
    return answer.page_of(asked, [each.change for each in found])


@_route("/compare", Rows[Comparison])
def compare(asked: Annotated[requests.CompareRequest, Query()], answer: Answer) -> Response:
    """Whether GC is better or worse after a change, or in a later period, for each app and role."""
    scoring, store, after = answer.service.scoring, answer.store, asked.selection
    if before := asked.before:
        pairs = comparisons.sides_of_periods(store, before, after)
    else:
        pairs = comparisons.sides_of_changes(store, after)
    page = _paged(asked, pairs)
    found = [comparisons.compare(store, sides(), scoring) for sides in page[: asked.limit]]
    lacking = ["A role was left out, as one of its sides has no data yet."] * (None in found)
    return answer.rows(asked, [*found, *page[asked.limit :]], warnings=lacking)


@_route("/proposals", Rows[Proposal])
def proposals(asked: Annotated[requests.ProposalsRequest, Query()], answer: Answer) -> Response:
    """The next flags to try on the canaries of each role of an app. With no `from`, by 30 days."""
    return answer.page_of(asked, next_flags(answer.store, asked.selection))


@_route("/sizes", Rows[Sizing])
def sizes(asked: Annotated[requests.WeekRequest, Query()], answer: Answer) -> Response:
    """The heap that each app and role needs, by its GC logs. With no `from`, by a week's."""
    chosen = Windows(answer.store, asked.selection, "log")
    return answer.page_of(asked, sizings(chosen))


@_route("/cost", Rows[Cost])
def cost(asked: Annotated[requests.CostRequest, Query()], answer: Answer) -> Response:
    """The cores lost to GC and the memory that could be freed. With no `from`, in a week."""
    prices = answer.service.prices(asked.core_hour_price, asked.gib_hour_price)
    by = cost_finder(Windows(answer.store, asked.selection), answer.service.owner_of, prices)
    return answer.page_of(asked, by(asked.scope))
