"""The labels under which the agent sends a JVM's lines."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from pipeline.agent.discovery import JvmProcess
from pipeline.agent.filebeat import FilebeatFields
from pipeline.agent.launch import given_label
from pipeline.ingest.log_names import log_name

_HOST_ENV = "prod"  # as in deploy/filebeat/host.yml
# As deploy/filebeat/host.yml and spark-yarn.yml take their labels from a path.
_FILEBEAT_PATHS = (
    re.compile(r"/var/log/gc/(?P<app>[^/]+)/(?P<role>[^/]+)/[^/]*\.log[^/]*"),
    re.compile(
        r"/var/log/hadoop-yarn/containers/(?P<app>application_[^/]*)/(?P<jvm>container_[^/]*)"
        r"/gc-(?P<role>[^/.]+)[^/]*\.log[^/]*"
    ),
)


def filebeat_fields(log: PurePath, shared: FilebeatFields) -> FilebeatFields | None:
    """With Filebeat's very labels, both feed one log stream, in which each event counts once."""
    for pattern in _FILEBEAT_PATHS:
        if found := pattern.fullmatch(str(log)):
            env, name = shared.env or _HOST_ENV, found.groupdict().get("jvm")
            return replace(shared, env=env, app=found["app"], role=found["role"], jvm=name)
    return None


def fields_of(
    jvm: JvmProcess,
    own_log: PurePath | None,
    shared: FilebeatFields,
    number: Callable[[str | None], int],
) -> FilebeatFields:
    """`number` tells it from the other JVMs of its app and env, if nothing else does."""
    given = partial(given_label, jvm.launch, jvm.environment)
    shared = replace(shared, namespace=jvm.namespace)
    # A path in a container is not the one that Filebeat sees, and other containers have it too.
    is_named_by_log = own_log is not None and not jvm.in_container
    if own_log and is_named_by_log and (fields := filebeat_fields(own_log, shared)):
        return fields
    # As for Filebeat's records, a pod's env is its namespace, or else unknown.
    env = given("env") or shared.env or jvm.namespace or (None if jvm.pod else _HOST_ENV)
    name, version = given("jvm"), given("app_version")
    # A name with a pid would change at each restart. Without it, JVMs side by side would share one.
    has_pid = own_log and str(jvm.own_pid) in re.findall(r"\d+", log_name(own_log.name))
    if not (name or (is_named_by_log and not has_pid)):
        place = number(env)
        name = jvm.pod if jvm.pod and place == 1 else f"{jvm.pod or jvm.app}-{place}"
    return replace(shared, app=jvm.app, role=given("role"), env=env, jvm=name, app_version=version)
