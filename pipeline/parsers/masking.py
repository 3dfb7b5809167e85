"""Keeps secrets out of what is kept from a log, and out of command lines from any source.

A secret can go by any name, so nothing here looks for one. Each function keeps only text that is
known to be safe, gives the same result every time, and leaves its own output as it is.
"""

import re
from functools import lru_cache

import msgspec

from pipeline.parsers.figures import lazy
from pipeline.parsers.flags import GC_FLAG_NAME
from pipeline.parsers.gc_words import GC_WORDS

MAX_NAME_LENGTH = 120
MAX_LINE_LENGTH = 500
MAX_FLAGS = 200
MASK = "***"
JFR_PREFIX = "gcstream-jfr "  # of the lines that we make of a recording, with its flags masked

_NUMBER = r"-?+\d{1,20}+(?:\.\d{1,20}+)?+[kKmMgGtT]?+[bB]?+"
_MEMORY_FLAG_NAME = r"Old|Pause|Mark|Memory|Cache|Stack|Processor"
_SAFE_FLAG = lazy(
    r"-XX:[+-]?+\w*+"
    rf"|-XX:(?=\w*(?:{GC_FLAG_NAME}|{_MEMORY_FLAG_NAME}))\w++=(?:{_NUMBER}|true|false)?+"
    r"|-XX:(?:ShenandoahGC(?:Mode|Heuristics)|NativeMemoryTracking)=[a-z]++"
    rf"|-X(?:m|ss|softmx|gc|concurrent)[a-z]*+{_NUMBER}"
    rf"|-Xgc(?:policy)?+:(?:[A-Za-z]++(?:={_NUMBER})?+,?+)++"
    r"|-X[a-z]*+|-(?:server|client|ea|cp|classpath|jar|verbose:gc)|java"
    rf"|-Dspark\.(?:driver|executor)\.memory[A-Za-z]*+={_NUMBER}"
)
_OPTION_NAME = lazy(
    r"-D[\w.-]++=|-XX:\w++[=:]|-(?:javaagent|agentlib|agentpath):"
    r"|-Xlog:[a-z\d*+,=]++(?::|$)|-X[a-z]++:"
)

# Square and round brackets part words too, so that an odd decorator or cause costs only itself.
_WORD = lazy(r"[^\s\[\]()]++")
_BETWEEN_TOKENS = lazy(
    r'(?<=^tenuremask)="[\da-f]{1,4}+"'  # OpenJ9's, in hex with no 0x
    r"""|[-+.,:;?=<>/%#|_&"'{}]++|^@$"""
    # Before JDK 9 a stamp can touch a word: [GC8203.441: [DefNew
    r"|(?<=[A-Za-z])(?=\d{1,10}+[.,]\d{3}:$|\d{4}-\d\d-\d\dT)|(?<=\.\d{3}[+-]\d{4})(?=[A-Z])"
)
# Digits with a unit, an address, or the part of a date around its T or before its Z.
_FIGURE = lazy(
    r"\d{1,20}+(?:[KMGT]i?B?|[kM]b|[kBZx]|[mun]?s|T\d\d)?|0x[\da-fA-F]{1,16}+|[yYOBKMGs]|S[01][CU]?"
    r"|(?:[Pp]hase|Gen|Requests)\d|JVMDUMP\d{3}I"
)
_CAMEL_CASE_PART = lazy(r"G1|[A-Z]?[a-z]++|[A-Z]+(?![a-z])|(?s:.)")
_NUMERAL = lazy(r"(?<![A-Za-z])\d")  # not the 1 of G1
_UNIT = lazy(r"\d[A-Za-z%]")
_UNIT_APART = lazy(r" (?:secs?|ms|bytes)\b")
_MASKS = lazy(r"\*\*\*(?:\s++\*\*\*)++")
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_MAX_SHAPE_LENGTH = 1200

MAX_CHARS = 16_000
MAX_WORD_CHARS = 2_000

# A leading literal makes the search fast. The second lookbehind is for JSON's escapes.
_OPTION = lazy(
    r"-(?=[-DXjac])(?:(?<![\w-]-)|(?<=\\[nt]-))"
    r"(?:[DX][A-Za-z]|-[A-Za-z]|javaagent:|agent(?:lib|path):|(?:cp|classpath|jar) )"
)
_OF_A_RECORDING = lazy(JFR_PREFIX + r'(?:setup|event) \{".*\}\s*')
# In the report of a crash, and under -Xlog:arguments.
_MAIN_CLASS = "java_command: "
# An application that does not end its line has the JVM's next words joined to it.
_GC_OUTPUT = lazy(
    r"\[\d[\d.,:T+-]{0,30}+[mn]?s? *+\](?:\[| GC\()|GC\(\d{1,10}+\) "  # unified logging
    r"|\d{4}-\d\d-\d\dT[\d:.]{12}[+-]\d{4}: |\d{1,9}+[.,]\d{3}: \[|\[(?:Full )?GC\b"  # JDK 8
    r"|, [\d.,]{1,20}+ secs\]"
    r'|" ?/>\s*+$'  # OpenJ9: <vmarg name="-Xmx1g" />
)
# With no `@`, `?` or `=`, it has no place for a login or a token.
_PATH = lazy(r"[\w ./\\:;*+~$()-]*+")


def clip(text: str, length: int = MAX_NAME_LENGTH) -> str:
    """Also replaces lone surrogates, which neither msgpack nor Avro can write."""
    return text[:length] if text.isascii() else text[:length].encode(errors="replace").decode()


def masked_flag(flag: str) -> str:
    """A GC or heap flag stays whole, another option of the JVM keeps its name, and no more."""
    if _SAFE_FLAG.fullmatch(flag):
        return flag
    if name := _OPTION_NAME.match(flag):
        return flag if name[0] == flag else name[0] + MASK
    return MASK


def masked_words(command: str) -> list[str]:
    """The words of a command line. Masked neighbours become one, as a value may hold spaces."""
    words: list[str] = []
    for word in map(masked_flag, command.split()):
        if not (word == MASK and words and words[-1].endswith(MASK)):
            words.append(word)
    return words


def masked_text(text: str) -> str:
    """Keeps the GC words and numbers.

    A masked word shows the application's text, so from there on a number is masked too. That ends
    with a number that has a unit, or at once if the word is a whole decorator.
    """
    in_app_text = False

    def masked(found: re.Match[str]) -> str:
        nonlocal in_app_text
        word, end = found[0], found.end()
        if word.startswith(("-X", "-D")):
            word = masked_flag(word)
        elif not all(map(_is_safe, _BETWEEN_TOKENS.split(word))):
            word = MASK
        elif in_app_text and _NUMERAL.search(word):
            in_app_text = not (_UNIT.search(word) or _UNIT_APART.match(text, end))
            word = MASK if in_app_text else word
        if word.endswith(MASK):
            in_app_text = text[end : end + 2] != "]["
        return word

    return _MASKS.sub(MASK, _WORD.sub(masked, text))


def masked_line(text: str) -> str:
    """The same as `masked_text`, and far quicker for a GC line, as those differ only in digits."""
    if len(text) <= _MAX_SHAPE_LENGTH and text.isascii():
        # Wherever a 9 is safe, any digit is. The 1 of G1's causes has to stay.
        shape = text.encode().replace(b"(G1 ", b"(GC ").translate(_NINES)
        if _is_safe_shape(shape):
            return text
    return masked_text(text)


@lru_cache(maxsize=4096)
def _is_safe_shape(shape: bytes) -> bool:
    return masked_text(shape.decode()) == shape.decode()


@lru_cache(maxsize=1024)  # a log repeats a few dozen
def masked_name(text: str) -> str:
    """An event's name, cause or phase, into which an application may have written."""
    return masked_text(text[:MAX_LINE_LENGTH])[:MAX_NAME_LENGTH]


def masked_version(text: str) -> str | None:
    """A vendor may put any word in it, but no space."""
    return clip(text) if text and " " not in text else None


def _is_safe(token: str) -> bool:
    if not token or token.lower() in GC_WORDS or _FIGURE.fullmatch(token):
        return True
    parts = _CAMEL_CASE_PART.findall(token.removeprefix("Z"))  # as in ZMarkStart
    return bool(parts) and all(part.lower() in GC_WORDS for part in parts)


def has_command(text: str) -> bool:
    return _OPTION.search(text) is not None or _MAIN_CLASS in text


def masked_log_lines(text: str) -> str:
    """Masks any command line in these lines of a log, and leaves what the parsers read."""
    *lines, last = text.split("\n")
    # A shipper may give joined lines the offset of their last, so the others keep their length.
    return "\n".join([*(_masked_line(line).ljust(len(line)) for line in lines), _masked_line(last)])


def masked_command(text: str) -> str:
    """In one that is too long, the other words give way to the JVM's flags."""
    words = [word[:MAX_WORD_CHARS] for word in masked_words(text)]
    room = MAX_CHARS - sum(len(word) + 1 for word in words if _is_jvm_flag(word))
    kept = [word for word in words if _is_jvm_flag(word) or (room := room - len(word) - 1) >= 0]
    return " ".join(kept)[:MAX_CHARS]


def jvm_flags(command: str) -> list[str]:
    """The -X and -XX options of a command line, masked."""
    return [word for word in masked_command(command).split() if _is_jvm_flag(word)]


def setup_flags(command: str) -> tuple[str, ...]:
    """Those that a `JvmSetup` keeps."""
    return tuple(map(clip, jvm_flags(command)[:MAX_FLAGS]))


def masked_path(path: str | None) -> str | None:
    """A class path goes whole, since a password may hold the character that parts its entries."""
    return path and (path[:MAX_CHARS] if _PATH.fullmatch(path) and "://" not in path else MASK)


def _is_jvm_flag(word: str) -> bool:
    return word.startswith("-X")


def _masked_line(line: str) -> str:
    if not has_command(line) or _OF_A_RECORDING.fullmatch(line):
        return line
    if line.startswith('{"log":') and (docker := _masked_docker_line(line)):
        return docker
    parts: list[str] = []
    position = 0
    while (start := _command_start(line, position)) is not None:
        resumed = _GC_OUTPUT.search(line, start)
        end = resumed.start() if resumed else len(line)
        command = line[start:end]
        # A runtime may have split the line here, so the space between two flags must stay.
        parts += line[position:start], " ".join(masked_words(command)), " " * command[-1:].isspace()
        position = end
    return "".join(parts) + line[position:]


def _command_start(line: str, position: int) -> int | None:
    option, main_class = _OPTION.search(line, position), line.find(_MAIN_CLASS, position)
    if main_class >= 0 and not (option and option.start() < main_class):
        return main_class + len(_MAIN_CLASS)
    return option.start() if option else None


def _masked_docker_line(line: str) -> str | None:
    try:
        members = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError):
        return None
    if not isinstance(members["log"], str):
        return None
    members["log"] = "\n".join(map(_masked_line, members["log"].split("\n")))
    return msgspec.json.encode(members).decode()
