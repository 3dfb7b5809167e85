"""What is there only for speed changes nothing that is read."""

import random
import re
from itertools import product

import msgspec
import pytest

from pipeline.parsers.hotspot_classic import reader as classic
from pipeline.parsers.hotspot_classic.fast_path import read_common_line
from pipeline.parsers.hotspot_unified import reader as unified
from pipeline.parsers.reader import LogReader
from tests.parsers.reading import lines_of
from tests.parsers.test_properties import damage, each_log, excerpt

STAMPS = ["", "0.000: ", "2026-02-30T11:45:22.802+0100: ", "2026-01-31T11:45:22.802Z: 5.250: #0: "]
CAUSES = ["", " (Allocation Failure)", " (System)", " (CMS Final Remark)"]
GENERATIONS = [
    "",
    "[PSYoungGen: 800K->90K(1000K)]",
    "5.251: [ParNew: 800K->90K(1000K), 0.0070055 secs]",
    "[DefNew: 1000K->0K(1000K), 0.0070055 secs]",
]
TIMES = ["", " [Times: user=0.02 sys=0.00, real=0.01 secs] "]
STOPPED = "Total time for which application threads were stopped: 0.0073592 seconds"
SAFEPOINTS = [
    "Application time: 0.0000000 seconds",
    STOPPED,
    f"{STOPPED}, Stopping threads took: 0.0000000 seconds",
]


def steps(batches):
    """All that a reader puts out and holds after each batch."""
    reader = LogReader()
    return [
        msgspec.json.encode(
            (reader.read(lines), reader, reader.current and list(reader.current.timings))
        )
        for lines in batches
    ]


def assert_same_without_short_cuts(batches):
    quick = steps(batches)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classic, "read_common_line", lambda log, text: False)
        patch.setattr(unified, "_MAX_CACHED_LENGTH", -1)
        patch.setattr(unified, "_HINT", re.compile(""))
        patch.setattr(classic._SCANNER, "_distinctive", re.compile(""))
        assert quick == steps(batches)


@each_log
def test_real_logs_whole_and_damaged(path):
    lines, chance = excerpt(path, 60), random.Random(3)
    damaged = [[damage(line, chance.choice(lines), chance)] for line in lines]
    assert_same_without_short_cuts([lines_of(path), *damaged])


def test_every_form_of_a_whole_line():
    lines = [stamps + text for stamps, text in product(STAMPS, SAFEPOINTS)] + [
        f"{stamps}[GC{cause} {generation} 900K->80K(2000K), 0.0071546 secs]{times}"
        for stamps, cause, generation, times in product(STAMPS, CAUSES, GENERATIONS, TIMES)
    ]
    assert sum(read_common_line(classic.ClassicReader(), line) for line in lines) > len(lines) / 2
    chance = random.Random(4)
    for line in lines:
        assert_same_without_short_cuts([[line], *([other] for other in chance.sample(lines, 3))])
