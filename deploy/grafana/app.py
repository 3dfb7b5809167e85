"""An app: is it all of its JVMs, one role, or one JVM?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from deploy.grafana.layout import any_of, board, one_of, only
from deploy.grafana.links import HOST_PAGE, TO_FINDING, TO_JVM, PageTarget
from deploy.grafana.panels import chart, listing
from deploy.grafana.queries import JVM, effects, level, quantile, rate, root_causes, rows, worst

_APP = 'source="$source", env=~"$env", app="$app"'
_ROLES = f'{_APP}, role=~"$role"'
_JVMS = f'scope="jvm", {_ROLES}'
_NAME = "{{jvm}} on {{host}}"


def dashboard() -> Dashboard:
    whole = f'scope="app", {_APP}'
    variables = [
        any_of("env", rows('scope="app"')),
        one_of("app", rows('scope="app", env=~"$env"')),
        one_of("source", rows('scope="app", env=~"$env", app="$app"'), default="log"),
        any_of("role", rows(f'scope="app_role", {_APP}')),
        only("env", rows(whole)),
        only("role", rows(_JVMS)),
    ]
    load = [
        chart(
            "Load",
            "The share of the app's CPU that GC took in the five minutes before, in all roles.",
            "percent",
            {
                "gc_tot_load {{env}}": level("gc_tot_load", whole, "env"),
                "pauses {{env}}": level("gc_seq_load", whole, "env"),
                "concurrent {{env}}": level("gc_conc_load", whole, "env"),
            },
        ),
        chart(
            "Load by role",
            "gc_tot_load over the JVMs of each role.",
            "percent",
            {"{{role}} {{env}}": level("gc_tot_load", f'scope="app_role", {_ROLES}', "env, role")},
        ),
        chart(
            "Load of the worst JVMs",
            "One line far above the rest points to that JVM or its host. Click it to open the JVM.",
            "percent",
            {_NAME: worst(level("gc_tot_load", _JVMS, JVM))},
            TO_JVM,
        ),
    ]
    pauses = [
        chart(
            "Pause length",
            "From GC logs. It is interpolated within a bucket.",
            "s",
            {
                name + " {{role}} {{env}}": quantile(
                    share, "gcstream_pause_seconds", _ROLES, "env, role"
                )
                for name, share in (("p50", 0.5), ("p99", 0.99))
            },
        ),
        chart(
            "Full collections",
            "Pauses that collected the old generation or the whole heap, each minute.",
            "short",
            {_NAME: worst(f"60 * {rate('gcstream_full_pauses_total', _JVMS, JVM)}")},
            TO_JVM,
        ),
        chart(
            "Allocation stalls",
            "Threads that wait for memory, on average. ZGC only.",
            "short",
            {_NAME: worst(rate("gcstream_stall_seconds_total", _JVMS, JVM))},
            TO_JVM,
        ),
    ]
    memory = [
        chart(
            "Heap after GC",
            "The fullest heaps. Troughs that rise are a leak.",
            "bytes",
            {_NAME: worst(level("gcstream_heap_after_gc_bytes", _JVMS, JVM))},
            TO_JVM,
        ),
        chart(
            "Allocation and promotion",
            "Summed over each role. Promotion needs a log with the generations' sizes.",
            "Bps",
            {
                "allocated {{role}} {{env}}": rate(
                    "gcstream_allocated_bytes_total", _JVMS, "env, role"
                ),
                "promoted {{role}} {{env}}": rate(
                    "gcstream_promoted_bytes_total", _JVMS, "env, role"
                ),
            },
        ),
    ]
    lists = [
        listing(
            "JVMs",
            "Each JVM's gc_tot_load now.",
            level("gc_tot_load", _JVMS, JVM),
            ("gc_tot_load", "percent"),
            {"host": [HOST_PAGE], "jvm": TO_JVM},
        ),
    ]
    findings = [
        listing(
            "Root causes",
            "Open findings that no other explains. One with no host concerns most JVMs of a role.",
            root_causes(_ROLES, JVM),
            links={"code": TO_FINDING, "host": [HOST_PAGE], "jvm": TO_JVM},
        ),
        listing(
            "Their effects",
            "Open findings that should clear once their cause is mended.",
            effects(_ROLES, JVM),
            links={"code": TO_FINDING, "host": [HOST_PAGE], "jvm": TO_JVM},
        ),
    ]
    about = "One app's GC, by role and by JVM."
    pages = [
        PageTarget("App page", "/app", chosen=("only_env", "app", "only_role")),
        PageTarget("Compare", "/compare", chosen=("only_env", "app")),
    ]
    return board("app", "App", about, variables, [findings, load, pauses, memory, lists], pages)
