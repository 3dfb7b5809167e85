"""Takes off what a container runtime, syslog, a wrapper or a log viewer put around each line."""

import html
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from pipeline.parsers.figures import lazy

MAX_JOINED_CHARS = 64 * 1024
_DOCKER_PART_CHARS = 16 * 1024

_ZONED = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)"
_SYSLOG_TAG = r" [\w.-]{1,255} [\w./@-]{1,64}(?:\[\d{1,10}\])?:"
# After a date that kubectl could have written too, "CommandLine flags:" must not pass for one.
_SURE_SYSLOG_TAG = rf"(?= [a-z0-9]\S{{0,255}} [a-z]| \S{{1,255}} [\w./@-]{{1,64}}\[){_SYSLOG_TAG}"
_PREFIXES = (
    # CRI: 2026-01-31T12:00:00.723000417Z stdout F
    rf"{_ZONED} (?P<stream>stdout|stderr) (?P<part>[FP])",
    # rsyslog, journalctl -o short-iso: 2026-01-31T12:00:00.72+00:00 node-1 java[4711]:
    rf"{_ZONED}{_SURE_SYSLOG_TAG}",
    # kubectl logs --timestamps, docker logs -t. A JDK 8 date stamp has a colon after its zone.
    _ZONED,
    # syslog, journalctl: Jan 31 12:00:00 node-1 java[4711]:
    rf"(?:<\d{{1,3}}>)?[A-Z][a-z]{{2}} [ \d]?\d \d\d:\d\d:\d\d(?:\.\d{{1,9}})?{_SYSLOG_TAG}",
    # journalctl -o short-full: Sat 2026-01-31 12:00:00 UTC node-1 java[4711]:
    rf"[A-Z][a-z]{{2}} \d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d \S{{1,6}}{_SYSLOG_TAG}",
    # journalctl -o short-unix: 1769860800.723000 node-1 java[4711]:
    rf"\d{{10}}\.\d{{6}}{_SYSLOG_TAG}",
    # RFC 5424: <14>1 2026-01-31T12:00:00Z node-1 java 4711 - -
    rf"<\d{{1,3}}>1 {_ZONED}(?: \S{{1,255}}){{4}} (?:-|(?:\[[^\]]{{1,1000}}\]){{1,9}})",
    # Tanuki's wrapper, in any of its formats: INFO   | jvm 1    | 2026/01/31 12:00:00 |
    r"(?:[A-Z]{4,6} {0,4}\| )?jvm \d{1,9} {0,9}\|(?: \w{1,9} {0,9}\|)?"
    r"(?: \d{4}/[\d/ :.]{14,18} \|)?",
    # YAJSW: INFO|4711/0|shop|26-01-31 12:00:00|
    r"[A-Z]{4,7}\|[\d/]{1,12}\|[^|]{0,100}\|[\d :-]{17,19}\|(?P<tight>)",
    # docker compose logs: shop-1  |
    r"[\w.-]{1,100}[-_]\d{1,4} {1,60}\|",
    # kubectl logs --prefix: [pod/shop-7d9c5b6f4-x2k8q/shop]
    r"\[pod/[\w./-]{1,400}\]",
)
_PREFIX = lazy(rf"(?:{'|'.join(_PREFIXES)})(?(tight)|(?: |$))")
# A byte-order mark, or what is left of one from another encoding.
_MARKS = "\ufeff\ufffd"
_COLOUR = lazy(r"\x1b(?:\[[\d;]{0,30}[mK]|\(B)")
# Only the entities that an escaper writes, so that none becomes a line end.
_ENTITY = lazy(r"&(?:[gl]t|quot|amp|apos|nbsp|#0?(?:3[489]|6[02])|#x(?:2[267]|3[ceCE]));")


class _Docker(Struct):
    log: str
    stream: str = ""


class _StrictDockerLine(Struct, forbid_unknown_fields=True):
    log: str
    stream: str
    time: object
    attrs: object = None


_docker, _strict_docker = msgspec.json.Decoder(_Docker), msgspec.json.Decoder(_StrictDockerLine)


class Unwrapper(Struct, omit_defaults=True):
    """Runtimes split long lines, and JDK 8 writes half a line before each pause."""

    unfinished: dict[str, str] = {}  # by stream

    def unwrap(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            if "\x1b" in line or "&" in line:
                line = _unescaped(line)
            if not line.isascii():
                line = line.lstrip(_MARKS).replace("\xa0", " ")  # as a mail or a wiki leaves it
            # Most lines begin with the JVM's own brackets, or with its date in JDK 8's form.
            if "[" <= line < "[pod/" or (line[10:30:9] == "T.:" and line[23] in "+-"):
                yield line
            elif line.startswith("{") and (docker := _as_docker(line)):
                yield from self._join(docker.stream, docker.log)
            elif not (prefix := _PREFIX.match(line)):
                yield line
            elif prefix["part"]:
                ending = "\n" if prefix["part"] == "F" else ""
                yield from self._join(prefix["stream"], line[prefix.end() :] + ending)
            else:  # one wrapper's output is often another's input
                rest = line[prefix.end() :]
                yield rest[inner.end() :] if (inner := _PREFIX.match(rest)) else rest

    def finish(self) -> list[str]:
        lines, self.unfinished = list(map(_unescaped, self.unfinished.values())), {}
        return lines

    def _join(self, stream: str, text: str) -> list[str]:
        stream = "stderr" if stream == "stderr" else "stdout"
        *lines, rest = (self.unfinished.pop(stream, "") + text).split("\n")
        if rest:
            self.unfinished[stream] = rest[:MAX_JOINED_CHARS]
        return [_unescaped(line).removesuffix("\r") for line in lines]


def _unescaped(line: str) -> str:
    if "\x1b" in line:
        line = _COLOUR.sub("", line)
    # OpenJ9's XML and a record in JSON have entities of their own, and are not escaped.
    if "&" in line and "<" not in line and '{"' not in line:
        line = _ENTITY.sub(lambda entity: html.unescape(entity[0]), line)
    return line


def are_bare(lines: Sequence[str]) -> bool:
    """Whether all begin with the JVM's own brackets, which is far quicker told of many at once."""
    if not (min(lines, default="") >= "[" and max(lines) < "[pod/"):
        return False
    text = "".join(lines)
    return text.isascii() and "&" not in text and "\x1b" not in text


def cri_part(text: str, stream: object, final: bool) -> str:
    """Wrap again a part that a shipper took out of CRI's wrapping, and didn't join."""
    name = "stderr" if stream == "stderr" else "stdout"
    return f"1970-01-01T00:00:00Z {name} {'F' if final else 'P'} {text}"


def is_dockers(line: str) -> bool:
    """A shipper's record has further members."""
    with suppress(msgspec.DecodeError, RecursionError):
        return _strict_docker.decode(line) is not None
    return False


def _as_docker(line: str) -> _Docker | None:
    if '"stream"' not in line:
        return None
    try:
        found = _docker.decode(line)
    except (msgspec.DecodeError, RecursionError):
        return None
    # With no line end, it is a part. But a shipper may also have taken off a whole line's end.
    is_as_written = found.log.endswith("\n") or len(line) > _DOCKER_PART_CHARS or is_dockers(line)
    return found if is_as_written else None
