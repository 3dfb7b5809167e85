"""A topic is deleted. Workers go on if the totals stay exact, and otherwise say why not."""

import re
import sys
from contextlib import closing

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import (
    AdminClient,
)

from pipeline.kafka.admin import Admin
from pipeline.kafka.clients import client_config, group_client
from pipeline.kafka.topic_ids import list_topics
from pipeline.kafka.topics import topic_faults
from tests.kafka.secured import results
from tests.support.doctor import checkup
from tests.support.logs import filebeat, header, pauses
from tests.support.waiting import wait_for

RECORDS = filebeat(header() + pauses(200))
FIRST, REST = RECORDS[:-100], RECORDS[-100:]


def patched(code):
    return [sys.executable, "-c", f"{code}\nfrom pipeline.cli.main import main; main()"]


# It defers every log stream, and never catches up. So the chunks hold the only copy of the lines.
DEFERRING = patched(
    "from pipeline.topology.parse import log_stream; from pipeline.worker import catch_up\n"
    "log_stream.TokenBucket.covers = lambda *_: False; catch_up.CatchUpLoop.tick = lambda _: None"
)


def is_missing(cluster, topic):
    return list_topics(AdminClient(client_config(cluster.settings)), [topic], 30).missing


def delete(cluster, topic):
    admin = AdminClient(client_config(cluster.settings))
    results(admin.delete_topics([topic]))
    wait_for(lambda: is_missing(cluster, topic), "the topic to go")


def stop(worker):
    worker.process.terminate()
    assert worker.process.wait(30) == 0


def count_the_first_and_stop(cluster):
    cluster.produce(FIRST, key="k")
    worker = cluster.start_worker()
    cluster.await_through()
    stop(worker)
    cluster.await_empty_group()


def totals_after(cluster, records, **settings):
    """The pauses on the events sink, and those in the fleet's windows."""
    cluster.produce(records, key="k")
    cluster.start_worker(**settings)
    cluster.await_through()
    (total,) = (total for (scope, _), total in cluster.totals().items() if scope == "jvm")
    return len(cluster.read("events")), total.pause_count


def test_new_chunks_are_read_from_their_start_and_only_the_last_input_is_read_again(cluster):
    cluster.produce([*FIRST, b"\xff"], key="k")
    worker = cluster.start_worker()
    wait_for(
        lambda: sum(c.parsed for c in cluster.offsets(cluster.topics.logs).values()) > len(FIRST),
        "the input to be known as parsed",
    )
    cluster.await_through()
    stop(worker)
    delete(cluster, cluster.topics.chunks)
    assert totals_after(cluster, REST) == (200, 200)
    assert len(cluster.read("dead-letters")) == 1
    assert f"{cluster.topics.chunks} was deleted and made" in cluster.workers[-1].log.read_text()


def test_lines_that_only_the_deleted_chunks_held_are_read_again(cluster):
    cluster.produce(FIRST, key="k")
    worker = cluster.start_worker(DEFERRING)
    wait_for(
        lambda: any(not c.settled for c in cluster.offsets(cluster.topics.chunks).values()),
        "a deferral",
    )
    stop(worker)
    assert not cluster.read("events")
    delete(cluster, cluster.topics.chunks)
    assert totals_after(cluster, REST) == (200, 200)


@pytest.mark.parametrize("lost", ["deltas", "feeds_changelog", "windows_changelog"])
def test_a_loss_that_can_t_be_mended_stops_the_worker_until_it_is_accepted(cluster, lost):
    topic = getattr(cluster.topics, lost)
    count_the_first_and_stop(cluster)
    delete(cluster, topic)
    for _ in range(2):  # the refusal must not use up its own evidence
        worker = cluster.start_worker()
        assert worker.process.wait(60) == 2
    said = worker.log.read_text()
    assert f"Topic {topic} was deleted and made again" in said
    accepted = re.search(r"GCSTREAM_ACCEPT_LOSS=(\S+)", said)[1]
    assert totals_after(cluster, REST, accept_loss=accepted)[0] == 200
    stop(cluster.workers[-1])
    assert "deleted" not in cluster.start_worker().await_ready().log.read_text()


def test_the_changelog_tells_of_a_loss_when_the_group_s_offsets_were_reset(cluster):
    count_the_first_and_stop(cluster)
    delete(cluster, cluster.topics.deltas)
    read = (cluster.topics.logs, cluster.topics.chunks)
    with closing(group_client(cluster.settings)) as group:
        starts = [TopicPartition(topic, n, 0) for topic in read for n in range(2)]
        group.commit(offsets=starts, asynchronous=False)
    worker = cluster.start_worker()
    assert worker.process.wait(60) == 2
    assert f"Topic {cluster.topics.deltas} was deleted and made again" in worker.log.read_text()


@pytest.mark.parametrize("also", [(), ("chunks", "deltas")], ids=["changelogs", "all four"])
def test_a_wipe_that_leaves_no_checkpoint_is_told_by_the_output_that_remains(cluster, also):
    count_the_first_and_stop(cluster)
    for name in ("feeds_changelog", "windows_changelog", *also):
        delete(cluster, getattr(cluster.topics, name))
    admin = AdminClient(client_config(cluster.settings))
    results(admin.delete_consumer_groups([cluster.settings.namespace]))
    worker = cluster.start_worker()
    assert worker.process.wait(60) == 2
    said = worker.log.read_text()
    assert f"Topic {cluster.topics.windows_changelog} was deleted and made again" in said
    assert len(cluster.read("events")) == 100
    assert checkup(cluster).first_broken == "topics"
    accepted = re.search(r"GCSTREAM_ACCEPT_LOSS=(\S+)", said)[1]
    cluster.start_worker(accept_loss=accepted).await_ready()


def test_a_changelog_that_was_emptied_in_place_stops_the_worker(cluster):
    count_the_first_and_stop(cluster)
    admin, topic = AdminClient(client_config(cluster.settings)), cluster.topics.feeds_changelog

    def set_policy(policy):
        Admin(cluster.settings).set_config(topic, {"cleanup.policy": policy})
        wait_for(lambda: bool(topic_faults(cluster.settings)) == (policy == "delete"), "the policy")

    set_policy("delete")
    results(admin.delete_records([TopicPartition(topic, n, OFFSET_END) for n in range(2)]))
    set_policy("compact")
    worker = cluster.start_worker()
    assert worker.process.wait(60) == 2
    assert f"Topic {topic} was deleted and made again, or emptied" in worker.log.read_text()


@pytest.mark.parametrize("deleted", ["logs", "chunks"])
def test_a_running_worker_names_the_deleted_topic_and_its_successor_goes_on(cluster, deleted):
    topic = getattr(cluster.topics, deleted)
    cluster.produce(FIRST, key="k")
    worker = cluster.start_worker()
    cluster.await_through()
    delete(cluster, topic)
    assert worker.process.wait(60) == 1
    said = worker.log.read_text()
    assert (f"Topic {topic} was deleted." in said, "does not answer" in said) == (True, False)
    assert is_missing(cluster, topic)  # no client made it again, with the broker's defaults
    assert totals_after(cluster, REST) == (200, 200)
