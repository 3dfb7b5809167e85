"""The first three links: the connection, the login's ACLs, and the topics."""

from pipeline.doctor.cluster import ReadOnlyCluster, allows
from pipeline.doctor.links import LinkCheck, Login, counted
from pipeline.errors import UserError
from pipeline.kafka.admin import Admin, TopicOperations
from pipeline.kafka.clients import Acl, DeniedError
from pipeline.kafka.progress import OffsetSampler
from pipeline.kafka.sinks.kinds import SINKS
from pipeline.kafka.topic_ids import require_exact
from pipeline.kafka.topics import create_command, topic_faults
from pipeline.model.units import listed
from pipeline.settings import variable


def check_connection(cluster: ReadOnlyCluster) -> LinkCheck:
    settings = cluster.settings
    Admin(settings).require_connection()
    user = f" as {settings.sasl_username}" if settings.sasl_username else ""
    brokers = cluster.broker_count()
    summary = (
        f"Connected to {settings.brokers}{user}, over {settings.security_protocol}. "
        f"The cluster has {counted(brokers, 'broker')}."
    )
    return LinkCheck("ok", summary, facts={"brokers": brokers})


def check_acls(cluster: ReadOnlyCluster, login: Login) -> LinkCheck:
    needs = _needs(cluster, login)
    missing = _denied_topics(cluster, needs)
    has_transactions = login != "worker" or cluster.may_use_transactions()
    if login == "worker":
        missing += _denied_to_worker(cluster)
    if has_transactions is False:
        missing.append(str(Acl("Write", "transactional id", f"{cluster.settings.namespace}-*")))
    if missing:
        summary = f"This login lacks {counted(len(missing), 'ACL')} that a {login} needs."
        return LinkCheck(
            "broken", summary, f"Grant it {', '.join(missing)}.", facts={"missing": missing}
        )
    if has_transactions is None:
        summary = "No transaction coordinator answered, so the transactional ids were not checked."
        fix = (
            "A new cluster takes a moment to choose one. If this lasts, workers can't commit: "
            "the cluster needs as many brokers as transaction.state.log.replication.factor."
        )
        return LinkCheck("unknown", summary, fix)
    if login == "worker" and cluster.group is None:
        return LinkCheck("unknown", "No group coordinator answered, so the group was not checked.")
    described = cluster.described
    if untold := [t for t in needs if t not in described or allows(described[t], "Read") is None]:
        why = "The broker does not tell" if untold[0] in described else "Kafka can't tell yet"
        return LinkCheck("unknown", f"{why} what this login may do with {listed(untold)}.")
    return LinkCheck("ok", f"This login may do all that a {login} does.")


def check_topics(cluster: ReadOnlyCluster, login: Login) -> LinkCheck:
    needs, namespace = _needs(cluster, login), cluster.settings.namespace
    if missing := [name for name in needs if name not in cluster.described]:
        return _missing_topics(cluster, missing, is_all=len(missing) == len(needs))
    if login == "worker" and (faults := _worker_faults(cluster)):
        summary = f"Workers refuse the topics of namespace {namespace}."
        return LinkCheck("broken", summary, faults[0], faults[1:])
    if login == "worker" and (lost := _lost_state(cluster)):
        return lost
    if login == "shipper":
        return LinkCheck("ok", f"{cluster.topics.logs} exists.")
    return LinkCheck("ok", f"The {len(needs)} topics that a {login} uses are in order.")


def _needs(cluster: ReadOnlyCluster, login: Login) -> TopicOperations:
    topics = cluster.topics
    if login == "worker":
        return topics.worker_needs
    if login == "shipper":
        return {topics.logs: ("Write",)}
    return {topics.sink(kind): ("Read",) for kind in SINKS}


def _denied_topics(cluster: ReadOnlyCluster, needs: TopicOperations) -> list[str]:
    """Kafka hides a topic that a login may not describe. Only its refusal tells that one apart."""
    described, missing = cluster.described, list[Acl]()
    admin = Admin(cluster.settings) if needs.keys() - described.keys() else None
    for name, operations in needs.items():
        if name in described:
            denied = [each for each in operations if allows(described[name], each) is False]
        else:
            denied = list(operations) if admin and _is_hidden(admin, name) else []
        missing += [Acl(operation, "topic", name) for operation in denied]
    return list(map(str, missing))


def _is_hidden(admin: Admin, topic: str) -> bool:
    try:
        admin.partitions({topic: ("Describe",)})
    except DeniedError:
        return True
    return False


def _denied_to_worker(cluster: ReadOnlyCluster) -> list[str]:
    topics, described = cluster.topics, cluster.described
    missing = [
        Acl("DescribeConfigs", "topic", name)
        for name in (topics.feeds_changelog, topics.windows_changelog)
        if name in described and allows(described[name], "DescribeConfigs") is False
    ]
    try:
        may_join = cluster.group and allows(cluster.group, "Read")
    except DeniedError:
        may_join = False
    if may_join is False:
        missing.append(Acl("Read", "group", cluster.settings.namespace))
    return list(map(str, missing))


def _missing_topics(cluster: ReadOnlyCluster, missing: list[str], is_all: bool) -> LinkCheck:
    namespace = cluster.settings.namespace
    summary = f"There is no topic {listed(missing)}."
    if is_all and len(missing) > 1:
        summary = f"Namespace {namespace} has no topics."
    fix = (
        f"Start a worker, which creates what is missing, or run: {create_command(cluster.settings)}"
    )
    if is_all and (others := [name for name in cluster.namespaces() if name != namespace]):
        fix = f"Check --namespace: this cluster has {listed(others)}. For a new one, s{fix[1:]}"
    elif missing == [cluster.topics.logs]:
        fix = f"Check {variable('logs_topic')}. If it is right, s{fix[1:]}"
    return LinkCheck("broken", summary, fix, facts={"missing": missing})


def _worker_faults(cluster: ReadOnlyCluster) -> list[str]:
    settings = cluster.settings
    if "partitions" not in settings.model_fields_set:  # the default says nothing of the workers'
        # A topic can only gain partitions, so the namespace began with the fewest.
        partitions = min(len(cluster.described[name].partitions) for name in cluster.topics.own)
        settings = settings.model_copy(update={"partitions": partitions})
    return topic_faults(settings)


def _lost_state(cluster: ReadOnlyCluster) -> LinkCheck | None:
    """The group's offsets name the ids that the topics had at the last checkpoint."""
    if cluster.group is None:
        return None
    sampler = OffsetSampler(cluster.settings)
    cluster.offsets(cluster.described)  # it waits for a new topic's leaders
    sampler.sample()
    replaced = sampler.replaced_topics()
    try:
        require_exact(cluster.settings, replaced, sampler.listing.ids)
    except UserError as error:
        summary = "Workers refuse to start, since a topic with their state has lost it."
        return LinkCheck("broken", summary, str(error), facts={"replaced": sorted(replaced)})
    return None
