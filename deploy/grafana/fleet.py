"""The fleet: where is GC costing the most?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.layout import any_of, board, only
from deploy.grafana.links import TO_APP, TO_FINDING, TO_HOST, TO_JVM, PageTarget
from deploy.grafana.panels import chart, figure, listing
from deploy.grafana.queries import (
    JVM,
    LOAD_COLOURS,
    level,
    quantile,
    rate,
    root_causes,
    rows,
    worst,
)

_APPS = 'scope="app", source=~"$source", env=~"$env"'
_HOSTS = 'scope="host", source=~"$source", host=~"$host"'
_JVMS = 'scope="jvm", source=~"$source", env=~"$env", host=~"$host"'
_CHOSEN = 'env=~"$env|", host=~"$host"'  # a host has no env, and its alert stands for its JVMs


def dashboard() -> Dashboard:
    loads = level("gc_tot_load", _JVMS, JVM)
    variables = [
        any_of("source", rows('scope="app"')),
        any_of("env", rows('scope="app"')),
        any_of("host", rows('scope="host"')),
        only("env", rows('scope="app", env=~"$env"')),
    ]
    headline = [
        figure(
            "JVMs",
            "JVMs that were observed in the last five minutes.",
            "none",
            f"count({level('gcstream_observed_seconds', _JVMS, JVM)} > 0)",
        ),
        figure(
            "Median JVM's load",
            "Half of the JVMs have a higher gc_tot_load.",
            "percent",
            f"quantile(0.5, {loads})",
            LOAD_COLOURS,
        ),
        figure(
            "Worst JVM's load", "The highest gc_tot_load.", "percent", f"max({loads})", LOAD_COLOURS
        ),
        figure(
            "Behind",
            "How old the figures are. Past 30 s there is no load to show.",
            "s",
            'time() - max(gcstream_caught_up_timestamp_seconds{stage="roll_up"})',
            {60: "red"},
        ),
    ]
    trouble = [
        listing(
            "Firing alerts",
            "Alerts on JVMs, apps and hosts, from gcstream's rules.",
            f"max by (alertname, severity, owner, scope, {JVM}) "
            f'(ALERTS{{alertstate="firing", alertname=~"Gc.*|Jvm.*", scope!="", {_CHOSEN}}})',
            links={"app": TO_APP, "host": TO_HOST, "jvm": TO_JVM},
        ),
        listing(
            "Root causes",
            "Open findings that no other explains, from every source: warnings and worse. "
            "Click a code for its effects and the advice.",
            root_causes(f'severity!="info", {_CHOSEN}', JVM),
            links={"code": TO_FINDING, "app": TO_APP, "host": TO_HOST, "jvm": TO_JVM},
        ),
    ]
    load = [
        chart(
            "Load of the worst apps",
            "gc_tot_load over all of an app's JVMs, on every host. Click a line to open the app.",
            "percent",
            {"{{app}} {{env}}": worst(level("gc_tot_load", _APPS, "env, app"))},
            TO_APP,
        ),
        chart(
            "Load of the worst hosts",
            "gc_tot_load over all JVMs on a host, of every environment.",
            "percent",
            {"{{host}}": worst(level("gc_tot_load", _HOSTS, "host"))},
            TO_HOST,
        ),
    ]
    waits = [
        chart(
            "p99 pause of the worst apps",
            "From GC logs, on every host. It is interpolated within a bucket.",
            "s",
            {
                "{{app}} {{env}}": worst(
                    quantile(0.99, "gcstream_pause_seconds", 'env=~"$env"', "env, app")
                )
            },
            TO_APP,
        ),
        chart(
            "Allocation stalls",
            "Threads that wait for memory, on average. ZGC only. Stalls are no part of load.",
            "short",
            {"{{app}} {{env}}": worst(rate("gcstream_stall_seconds_total", _JVMS, "env, app"))},
            TO_APP,
        ),
    ]
    jvms = listing(
        "Worst JVMs",
        "The 25 with the highest gc_tot_load now.",
        worst(loads, 25),
        ("gc_tot_load", "percent"),
        {"app": TO_APP, "host": TO_HOST, "jvm": TO_JVM},
    )
    about = "Which apps, hosts and JVMs lose the most to GC."
    pages = [PageTarget("Fleet page", "/", chosen=("only_env",)), PageTarget("Cost", "/cost")]
    panels = [headline, trouble, load, waits, [jvms]]
    return board("fleet", "Fleet", about, variables, panels, pages)
