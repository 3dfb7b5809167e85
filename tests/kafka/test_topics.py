import json
import shlex

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from pipeline.errors import UserError
from pipeline.kafka.admin import Admin
from pipeline.kafka.clients import client_config
from pipeline.kafka.topics import (
    Topics,
    create_topics,
    ensure_logs_topic,
    ensure_topics,
    topic_faults,
)
from pipeline.settings import Settings
from tests.kafka.secured import results
from tests.local.commands import run
from tests.support.logs import header, pauses
from tests.support.waiting import wait_for


def create(cluster, *topics):
    admin = AdminClient(client_config(cluster.settings))
    results(admin.create_topics(list(topics)))
    Admin(cluster.settings).await_topics({topic.topic: () for topic in topics})


def test_the_listing_is_enough_to_create_the_topics_with_other_tools(cluster):
    listed = json.loads(cluster.run("topics", "--json").stdout)
    create(cluster, *(NewTopic(t["name"], t["partitions"], config=t["config"]) for t in listed))
    ensure_topics(Settings(**cluster.options, create_topics=False))
    rows = [line.split() for line in cluster.run("topics").stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == [topic["name"] for topic in listed]
    assert rows[3][1:4] == ["exactly", "2", "cleanup.policy=compact"]


def test_create_makes_what_is_missing_and_check_then_passes(cluster):
    create(cluster, NewTopic(cluster.topics.logs, 7))
    assert cluster.run("topics", "--create").stdout.count("Created") == 12 + 7
    assert "in order" in cluster.run("topics", "--check").stdout


def test_the_profiler_s_topics_are_created_with_one_partition(cluster):
    ensure_topics(cluster.settings)
    needs = dict.fromkeys(cluster.topics.profiler, ())
    assert list(Admin(cluster.settings).partitions(needs).values()) == [1] * 7


def test_the_runs_are_not_compacted_since_two_jvms_may_share_a_key(cluster):
    ensure_topics(cluster.settings)
    names = [cluster.topics.sink(kind) for kind in ("jvms", "findings")]
    policies = Admin(cluster.settings).config(names, "cleanup.policy")
    assert [policies[name] for name in names] == ["delete", "compact,delete"]


def test_a_worker_stops_the_compaction_of_runs_that_an_earlier_release_set_up(cluster):
    name = cluster.topics.sink("jvms")
    create(cluster, NewTopic(name, 2, config={"cleanup.policy": "compact,delete"}))
    create_topics(cluster.settings)
    ensure_topics(Settings(**cluster.options, create_topics=False))
    (fault,) = topic_faults(cluster.settings)
    assert f"{name} has cleanup.policy=compact,delete" in fault
    ensure_topics(cluster.settings)
    wait_for(lambda: not topic_faults(cluster.settings), "the new policy")


def test_a_worker_leaves_runs_that_an_operator_keeps_for_good(cluster, caplog):
    name = cluster.topics.sink("jvms")
    create(cluster, NewTopic(name, 2, config={"cleanup.policy": "compact"}))
    with caplog.at_level("INFO"):
        ensure_topics(cluster.settings)
    assert name not in caplog.text
    assert Admin(cluster.settings).config([name], "cleanup.policy") == {name: "compact"}


def test_check_names_each_fault(cluster):
    topics = cluster.topics
    create(
        cluster,
        NewTopic(topics.chunks, 3),
        NewTopic(topics.feeds_changelog, 2, config={"cleanup.policy": "compact,delete"}),
    )
    done = cluster.run("topics", "--check", check=False)
    assert (done.returncode, done.stdout.count("is missing")) == (1, 11)
    assert f"{topics.chunks} has 3 partitions" in done.stdout
    assert f"{topics.feeds_changelog} has cleanup.policy=compact,delete" in done.stdout


def test_a_worker_refuses_a_changelog_that_retention_would_cut(cluster):
    create(cluster, NewTopic(cluster.topics.windows_changelog, 2))
    worker = cluster.start_worker()
    assert worker.process.wait(60) == 2
    assert "windows-changelog has cleanup.policy=delete" in worker.log.read_text()


@pytest.mark.parametrize(
    ("kind", "policy"), [("logs", "compact"), ("chunks", "compact"), ("events", "compact,delete")]
)
def test_a_topic_that_must_keep_every_record_may_not_be_compacted(cluster, kind, policy):
    name = cluster.topics.sink(kind)
    create(cluster, NewTopic(name, 2, config={"cleanup.policy": policy}))
    with pytest.raises(UserError, match=f"{name} has cleanup.policy={policy}, .*policy=delete"):
        ensure_topics(cluster.settings)


@pytest.mark.parametrize("ensure", [ensure_topics, ensure_logs_topic])
def test_nothing_is_created_where_that_is_switched_off(cluster, ensure):
    with pytest.raises(UserError, match=f"{cluster.topics.logs} is missing.*topics --create"):
        ensure(Settings(**cluster.options, create_topics=False))
    assert len(topic_faults(cluster.settings)) == 13


def test_the_replication_factor_is_passed_on(cluster):
    with pytest.raises(UserError, match=r"replication factor of 3.*GCSTREAM_REPLICATION_FACTOR"):
        create_topics(Settings(**cluster.options, replication_factor=3))


def test_the_loser_of_a_race_checks_what_the_winner_made(cluster, monkeypatch):
    create_now = Admin.create

    def create_second(admin, configs):
        create_now(Admin(Settings(**cluster.options | {"partitions": 3})), configs)
        create_now(admin, configs)

    monkeypatch.setattr(Admin, "create", create_second)
    with pytest.raises(UserError, match="has 3 partitions, but the setting is 2"):
        ensure_topics(cluster.settings)


def test_the_advice_for_a_missing_topic_works_as_it_stands(cluster):
    settings = Settings(**cluster.options, logs_topic=f"{cluster.topics.logs}2")
    advice = topic_faults(settings)[0].partition("Create it with: gcstream")[2]
    assert run(*shlex.split(advice)).returncode == 0
    assert not topic_faults(settings)


@pytest.mark.parametrize("own", [topic.name for topic in Topics(Settings()).all()[1:]])
def test_workers_may_not_read_their_own_output(own):
    with pytest.raises(UserError, match="can't be their input"):
        Topics(Settings(logs_topic=own))


def test_a_log_goes_through_another_topic_at_an_address_with_its_protocol(cluster, tmp_path):
    topic, address = f"{cluster.topics.logs}2", f"PLAINTEXT://{cluster.settings.brokers},"
    worker = cluster.start_worker(brokers=address, logs_topic=topic)
    (tmp_path / "gc.log").write_text("\n".join(header() + pauses(5)) + "\n")
    cluster.run("ship", tmp_path / "gc.log", "--brokers", address, "--logs-topic", topic)
    worker.await_ready()
    wait_for(lambda: len(cluster.read("events")) == 5, "the pauses")
