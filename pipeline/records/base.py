"""What the sink records share."""

from msgspec import Struct

from pipeline.records.names import Names

SCHEMA_VERSION = 1


class Record(Struct, kw_only=True):
    schema_version: int = SCHEMA_VERSION


class Labelled(Record, kw_only=True):
    env: str | None = None
    app: str | None = None
    role: str | None = None
    host: str | None = None
    jvm: str | None = None

    @property
    def names(self) -> Names:
        return Names(self.env, self.app, self.role, self.host, self.jvm)

    def label(self, names: Names) -> None:
        self.env, self.app, self.role = names.env, names.app, names.role
        self.host, self.jvm = names.host, names.jvm
