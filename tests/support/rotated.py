"""The files of one log, and their way through the stages."""

import itertools
import random

from tests.support.corpus import corpus
from tests.support.logs import T0, date, filebeat
from tests.support.stages import Stages

BANNER = "OpenJDK 64-Bit Server VM (25.392-b08) for linux-amd64 JRE (1.8.0_392-b08), built on x"


def classic(n, first=0, ms=10.0):
    """As JDK 8 logs with uptimes alone: no header, no dates and no GC ids."""
    text = "{:.3f}: [GC (Allocation Failure)  30720K->10240K(125952K), {:.7f} secs]"
    return [text.format(i + 1, ms / 1000) for i in range(first, first + n)]


def lines_of(name):
    return [line for path in corpus()[name]["paths"] for line in path.read_text().splitlines()]


def shipped(name, lines, inode):
    """Known by its inode alone, so that no two files are taken for one by their first lines."""
    values = filebeat(lines, f"/logs/{name}", fingerprint=False)
    return [value.replace(b'"inode":"7"', b'"inode":"%d"' % inode) for value in values]


def in_stream(*files, apart=0):
    stages = Stages(2e9, restarting=True)
    sendings = [shipped(name, lines, inode) for inode, (name, lines) in enumerate(files)]
    for values in sendings if apart else [itertools.chain(*sendings)]:
        stages.send(values).settle().wait(apart)
    assert not stages.counts["dead_letters", "internal-error"]
    return stages


def varied(n, seed, first=0, dated=False):
    """As `classic`, with durations that differ as a real JVM's do."""
    chance = random.Random(seed)
    lines = [classic(1, i, ms=chance.uniform(5, 15))[0] for i in range(first, first + n)]
    return [f"{date(T0 + first + i + 1)}: {x}" for i, x in enumerate(lines)] if dated else lines
