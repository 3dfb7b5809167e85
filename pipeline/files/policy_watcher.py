"""Keeps the policy as its file has it. A bad edit leaves the last good one in force."""

import logging
import time
from pathlib import Path

from pipeline.analysis.policy import Policy
from pipeline.errors import UserError
from pipeline.files.policy_file import policy_bytes, policy_rules

LOOK_SECONDS = 1

log = logging.getLogger(__name__)


class PolicyWatcher:
    """It goes by the content, since Kubernetes updates a ConfigMap by swapping a link."""

    def __init__(self, policy: Policy, path: Path | None) -> None:
        """At the start there is no last good file, so a bad one is raised."""
        self.policy, self._path = policy, path
        self._latest = policy_bytes(path) if path else b""
        self._checked: bytes | None = self._latest  # whether it proved good or bad
        self._looked_at = 0.0
        self.fault: str | None = None
        if path:
            policy.replace(policy_rules(self._latest, path))

    def look(self) -> None:
        if not self._path or time.monotonic() - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at = time.monotonic()
        try:
            self._load(self._path)
        except UserError as error:
            if str(error) != self.fault:
                log.error("%s The last good policy stays in force.", error)
            self.fault = str(error)

    def _load(self, path: Path) -> None:
        """Only what was read twice, as half of a file that is being written may be valid too."""
        try:
            before, self._latest = self._latest, policy_bytes(path)
        except UserError:
            self._checked = None  # so that the fault clears if the same file comes back
            raise
        if self._latest == before and self._latest != self._checked:
            self._checked = self._latest
            self.policy.replace(policy_rules(self._latest, path))
            self.fault = None
            log.info("The policy file %s is in force, with %d rules.", path, len(self.policy.rules))
