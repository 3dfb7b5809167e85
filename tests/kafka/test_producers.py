"""Input as other producers write it."""

import subprocess

from tests.support.logs import filebeat, header, pauses
from tests.support.needs import program

CODECS = ("gzip", "snappy", "lz4", "zstd")


def test_every_codec_and_a_third_partys_producer_are_read(cluster):
    lines = header() + pauses(50)
    for codec in CODECS:
        # It lingers for a whole batch, as librdkafka leaves one alone that would not shrink.
        config = {"compression.type": codec, "linger.ms": 1000}
        cluster.produce(filebeat(lines, host=codec), key=codec, **config)
    kcat = [program("kcat"), "-P", "-b", cluster.settings.brokers, "-t", cluster.topics.logs]
    subprocess.run(kcat, input=b"\n".join(filebeat(lines, host="kcat")), check=True, timeout=60)

    cluster.start_worker()
    cluster.await_through()

    totals = cluster.totals().items()
    counts = {names.host: total.pause_count for (scope, names), total in totals if scope == "jvm"}
    assert counts == dict.fromkeys((*CODECS, "kcat"), 50)
