"""Which folder's log has a `jvm` label, so that separate commands on a host don't share one."""

from contextlib import suppress
from pathlib import Path

from pipeline.agent.claims import ClaimsFolder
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
    if log.exists():  # its folder may hold thousands of logs, each with a claim
        return True
    if not log.parent.is_dir():  # a member's path has its archive in place of a folder
        return any(folder.is_file() for folder in log.parents)
    return log_name(log.name) in (log_name(file.name) for file in log.parent.iterdir())
