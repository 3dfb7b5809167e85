"""Which folder's log has a `jvm` label, so that separate commands on a host don't share one."""

from contextlib import suppress
from pathlib import Path

from pipeline.agent.claims import ClaimsFolder, log_finder
from pipeline.ingest.log_names import log_name
from pipeline.model.labels import Labels


class JvmNameClaims(ClaimsFolder):
    """A claim is a symbolic link to the log, and lapses once none of the log's files is left."""

    def claim(self, labels: Labels, log: Path) -> bool:
        """False if a log in another folder has these labels."""
        link = self.folder / self._key(labels)
        with suppress(OSError), self._locked():  # or two could both take over a lapsed claim
            if link.is_symlink() and has_files(owner := link.readlink()):
                return owner.parent == log.parent
            link.unlink(missing_ok=True)
            link.symlink_to(log)
        return True


def has_files(log: Path) -> bool:
    """A name outlasts a restart, so the files of any %p or %t count."""
    return log.exists() or bool(log_finder(log_name)(log))
