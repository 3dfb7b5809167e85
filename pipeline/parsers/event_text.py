"""The text of a notable event: its own log lines, masked, and cut in the middle if too many."""

from collections.abc import Iterable

from pipeline.parsers.masking import MASK, masked_line

NOTABLE_SECONDS = 0.1

# The last lines have the summary and the CPU times.
HEAD_LINES, HEAD_CHARS = 39, 2500
TAIL_LINES, TAIL_CHARS = 20, 1470
MAX_LINE_CHARS = 1200
_MAX_MASKED_CHARS = 3 * MAX_LINE_CHARS
# Masking lets no such character through, so no line of a log can pass for this one.
CUT = "[… lines left out …]"


def quoted(line: str) -> str:
    line = line.rstrip()
    if len(line) > _MAX_MASKED_CHARS:
        # It may hold thousands of events. The mask joins the two cut words, and so hides them.
        line = line[:MAX_LINE_CHARS] + MASK + line[-MAX_LINE_CHARS:]
    line = masked_line(line)
    if len(line) <= MAX_LINE_CHARS:
        return line
    return f"{line[: MAX_LINE_CHARS // 2]} … {line[-MAX_LINE_CHARS // 2 :]}"


def capped(lines: list[str]) -> list[str]:
    """It gives the same result whether or not some first part of the lines was capped before."""
    is_short = sum(map(len, lines)) + len(lines) <= HEAD_CHARS + TAIL_CHARS
    if is_short and len(lines) <= HEAD_LINES + TAIL_LINES and CUT not in lines:
        return lines
    head = _leading(lines[:HEAD_LINES], HEAD_CHARS)
    tail = _leading(reversed(lines[-TAIL_LINES:]), TAIL_CHARS)
    return [*head, CUT, *reversed(tail)]


def extended(text: str, line: str) -> str:
    """With a line that trails the event."""
    return "\n".join(capped([*text.split("\n"), quoted(line)]))


def _leading(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if line == CUT or (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept
