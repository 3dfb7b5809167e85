"""What all sink records share: whom they concern, and the scopes that statistics are kept for."""

from operator import itemgetter
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import asdict

UNKNOWN = "unknown"
NO_ENV = "-"  # in a filter, where None means any. No other label of a JVM can be unset.
MAX_LABEL_CHARS = 200

Source = Literal["log", "profiler", "jstat"]
SOURCES: tuple[Source, ...] = get_args(Source)  # the best first
Scope = Literal["jvm", "app", "host", "role", "app_role"]

# A host is shared by environments. Everywhere else production and staging stay apart.
SCOPE_NAMES: dict[Scope, tuple[str, ...]] = {
    "jvm": ("env", "app", "role", "host", "jvm"),
    "app": ("env", "app"),
    "host": ("host",),
    "role": ("env", "role"),
    "app_role": ("env", "app", "role"),
}

SCHEMA_VERSION = 1


class Labels(Struct, frozen=True, array_like=True, cache_hash=True):
    """The labels of a JVM, or those of them that a wider scope keeps."""

    env: str | None = None
    app: str | None = None
    role: str | None = None
    host: str | None = None
    jvm: str | None = None

    def within(self, scope: Scope) -> "Labels":
        return Labels(*_KEPT[scope]((self.env, self.app, self.role, self.host, self.jvm, None)))

    def given(self) -> dict[str, str]:
        """Those that are set, by name."""
        return {label: name for label, name in asdict(self).items() if name is not None}

    def role_name(self) -> str:
        """As `prod shop api`."""
        return " ".join(filter(None, (self.env, self.app, self.role)))

    def as_filter(self) -> "Labels":
        """Selects just the JVMs of this row, also if it has no env. A host is in every env."""
        if self.env or not (self.app or self.role):
            return self
        return Labels(NO_ENV, self.app, self.role, self.host, self.jvm)


# Picks a scope's labels from all five, and for each of the others the None that follows them.
_KEPT = {
    scope: itemgetter(*(n if name in kept else -1 for n, name in enumerate(SCOPE_NAMES["jvm"])))
    for scope, kept in SCOPE_NAMES.items()
}


def run_key(run: str | None, source: Source, labels: Labels) -> tuple[str | None, Labels | None]:
    """JVMs whose logs begin alike have one run id. A profiled JVM has its own, but its app late."""
    return run, None if source == "profiler" else labels


class Tags(Struct, frozen=True, array_like=True):
    """What the operator says of a run: its part in experiments, and its app's version."""

    variant: str | None = None
    flags: tuple[str, ...] | None = None
    is_default: bool = False
    app_version: str | None = None


class Record(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION


class Labelled(Record, kw_only=True):
    env: str | None = None
    app: str | None = None
    role: str | None = None
    host: str | None = None
    jvm: str | None = None

    @property
    def labels(self) -> Labels:
        return Labels(self.env, self.app, self.role, self.host, self.jvm)

    def label(self, labels: Labels) -> None:
        self.env, self.app, self.role = labels.env, labels.app, labels.role
        self.host, self.jvm = labels.host, labels.jvm
