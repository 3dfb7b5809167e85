"""The fleet's page: what is wrong now, and whether the pipeline can tell."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from fastapi import Response
from msgspec.structs import astuple

from pipeline.analysis.statistics.windows import SeriesKey
from pipeline.history import overview
from pipeline.history.windows import Windows
from pipeline.kafka.sinks.kinds import Selection
from pipeline.model.labels import NO_ENV, Labels, Scope
from pipeline.model.units import count
from pipeline.server.pages.request import PageRequest
from pipeline.server.pages.tables import RankedTable, members_of, summaries
from pipeline.views.html.model import PageVerdict, Timeline, by_root_cause

MOST_FINDINGS = 1000
FOUND_JVMS = 200
WEEK = timedelta(days=7)  # over a longer time, the apps' percentiles would take seconds

COUNTED, EARLIER = timedelta(minutes=5), timedelta(minutes=30)
FEWER, LEAST_MISSING = 2 / 3, 5


def fleet(asked: PageRequest) -> Response:
    period, policy = asked.choose_period("1h"), asked.service.policy.policy
    env, owner = asked.labels.env, asked.parameters.get("owner", "")
    text, windows = asked.parameters.get("q", "").strip(), asked.windows(Labels(env))

    def is_wanted(labels: Labels) -> bool:
        its_owner = policy.of(labels).owner
        names = " ".join(filter(None, (*astuple(labels), its_owner)))
        return owner in ("", its_owner) and text.casefold() in names.casefold()

    findings = overview.gravest_findings(
        asked.database, windows.selection, MOST_FINDINGS, owner, text
    )
    everyone = members_of(asked.windows(Labels()), "app_role")
    troubled = {finding.labels.within("app_role") for finding in findings}
    roles = {
        key: load
        for key, load in everyone.items()
        if env in (None, key.labels.env or NO_ENV)
        and (is_wanted(key.labels) or key.labels in troubled)
    }
    apps = RankedTable(asked, windows, "app_role", roles, findings)
    tables = [apps.table("Apps", lambda labels: policy.of(labels).owner or "", period.span <= WEEK)]
    hosts, jvms = {}, {}
    if not (env or owner):  # a host's windows are those of all its JVMs
        hosts = {k: v for k, v in members_of(windows, "host").items() if is_wanted(k.labels)}
        tables.append(
            RankedTable(asked, windows, "host", hosts, findings).table("Hosts", percentiles=False)
        )
    if text:
        jvms = members_of(_found_jvms(asked, Labels(env), text, owner), "jvm")
        tables.append(RankedTable(asked, windows, "jvm", jvms, findings).table("JVMs"))
    is_app, is_cut = any(is_wanted(key.labels) for key in roles), len(findings) == MOST_FINDINGS
    if owner or text:  # the verdict's figures are of what was found by name
        windows = _only(windows, roles if is_app else hosts or jvms or roles)
    if is_app and (env or owner or text):
        findings = overview.with_hosts_findings(findings, windows)
    figures = summaries(windows)
    warnings = [*asked.warnings_on(figures), *_missing_jvms(asked, windows)]
    if is_cut:
        warnings.append(f"Only the gravest {count(MOST_FINDINGS)} findings are shown.")
    owners = {policy.of(key.labels).owner for key in everyone} | {f.owner for f in findings}
    envs = {key.labels.env or NO_ENV for key in everyone}
    return asked.show(
        "fleet",
        "Fleet",
        verdict=PageVerdict(figures, by_root_cause(findings, asked.links.entry), warnings),
        tables=[table for table in tables if table.rows],
        timeline=roles and Timeline("fleet", period.axis(), [apps.heat_map("gc_tot_load by app")]),
        choices={
            "env": sorted(filter(None, {env, *(() if envs == {NO_ENV} else envs)})),
            "owner": sorted(filter(None, {owner, *owners})),
        },
        is_filtered=bool(everyone and (env or owner or text)),
        last_heard=None if everyone else overview.last_heard(windows),
    )


def _found_jvms(asked: PageRequest, labels: Labels, text: str, owner: str) -> Windows:
    policy = asked.service.policy.policy
    found = overview.known_names(asked.database, "jvm", labels, FOUND_JVMS, text)
    own = (each for each in found if owner in ("", policy.of(each).owner))
    return asked.windows(labels).only("jvm", own)


def _only(windows: Windows, members: Collection[SeriesKey]) -> Windows:
    """The members are all of one scope."""
    scope: Scope = next((key.scope for key in members), "app_role")
    return windows.only(scope, (key.labels for key in members))


def _missing_jvms(asked: PageRequest, windows: Windows) -> Iterator[str]:
    def counted(ago: timedelta) -> int:
        then = Selection(windows.selection.labels, asked.now - ago - COUNTED, asked.now - ago)
        return overview.jvm_count(windows._replace(selection=then))

    if not asked.period.is_live or asked.blind_since:
        return
    now, before = counted(timedelta(0)), counted(EARLIER)
    if now < FEWER * before and before - now >= LEAST_MISSING:
        yield (
            f"Only {count(now)} of the {count(before)} JVMs of half an hour ago report now. Unless "
            "they were stopped, the pipeline is blind to the others. Run gcstream doctor to see."
        )
