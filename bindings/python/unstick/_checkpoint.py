"""The checkpoint file: private, durable, replaced whole, and used by one operation at a time."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        # Resolved now, since a callback may change directory and a rename would replace a link.
        self.path = Path(path).resolve()

    def load(self) -> str | None:
        try:
            return self.path.read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            return None

    def save(self, text: str) -> None:
        handle, draft = tempfile.mkstemp(prefix=f".{self.path.name}.", dir=self.path.parent)
        try:
            with open(handle, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(handle)
            os.replace(draft, self.path)
        except BaseException:
            _remove(draft)
            raise
        if sys.platform != "win32":  # Windows cannot open a directory.
            directory = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(directory)
            finally:
                os.close(directory)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps out a second run, which would see no record and create the resource again."""
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"the directory of checkpoint {self.path} does not exist")
        with ExitStack() as release:
            if not _take(self.path.with_name(f".{self.path.name}.lock"), release):
                raise RuntimeError(f"checkpoint {self.path} is in use by another operation")
            yield


if sys.platform == "win32":

    def _take(lock: Path, release: ExitStack) -> bool:
        try:
            # The system removes the file when it is closed, also by a crash.
            release.callback(os.close, os.open(lock, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY))
        except FileExistsError:
            return False
        return True

else:
    import fcntl

    def _take(lock: Path, release: ExitStack) -> bool:
        handle = os.open(lock, os.O_RDWR | os.O_CREAT, 0o600)
        release.callback(os.close, handle)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file between our opening and locking it.
            if not os.path.samestat(os.fstat(handle), lock.stat()):
                return False
        except (BlockingIOError, FileNotFoundError):
            return False
        release.callback(_remove, lock)
        return True


def _remove(path: str | Path) -> None:
    with suppress(OSError):
        os.unlink(path)
