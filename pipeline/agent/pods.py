"""Finds the Kubernetes pod of a process, with no API token and no file of its container."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipeline.agent.mounts import mount_sources

_POD_LOGS = Path("/var/log/pods")
# The kubelet mounts these into a container. Its own folder may lie anywhere.
# /var/lib/kubelet/pods/fd698699-eabf-4c23-92ef-cf0bbdb78261/etc-hosts
# /var/lib/kubelet/pods/fd698699-eabf-4c23-92ef-cf0bbdb78261/containers/shop/7c2efc1b
_KUBELET_FILE = re.compile(r"/(?P<uid>[0-9a-f-]{32,36})/(?:etc-hosts|containers/[^/]+/[^/]+)$")
# A namespace is a DNS label and a pod's name is a DNS subdomain, so neither has an underscore.
_LOG_FOLDER = re.compile(
    r"(?P<namespace>[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?)_(?P<name>[a-z0-9][a-z0-9.-]*)_[^_]+"
)


class Pod(NamedTuple):
    namespace: str
    name: str


def pod_of(pid: int) -> Pod | None:
    """Its mounts give the pod's uid, and the kubelet names a log folder NAMESPACE_POD_UID."""
    with suppress(OSError):
        for source in mount_sources(pid):
            if found := _KUBELET_FILE.search(str(source)):
                for folder in _POD_LOGS.glob(f"*_*_{found['uid']}"):
                    if named := _LOG_FOLDER.fullmatch(folder.name):
                        return Pod(named["namespace"], named["name"])
                return None
    return None
