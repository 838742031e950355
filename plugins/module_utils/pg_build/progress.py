"""A module cannot report while it runs, so a compile keeps its progress in a file."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PAUSE_SECONDS = 1
# make prints each command, and this is in those that compile a file.
_COMPILES = b" -c "
# An estimate needs so many files to go by.
_FEWEST_FILES = 20


class Progress:
    """Progress counts the files that a build's log shows to be compiled."""

    def __init__(self, file: Path, log: Path) -> None:
        self._file, self._log = file, log
        self._expected = 0
        self._began, self._start_in_the_log = time.monotonic(), 0

    def expect(self, files: int) -> None:
        """Note that make begins now, and has about so many files to compile."""
        self._start_in_the_log = self._log.stat().st_size if self._log.exists() else 0
        self._began, self._expected = time.monotonic(), files

    def _write(self) -> None:
        done = self._log.read_bytes().count(_COMPILES, self._start_in_the_log)
        share = min(1, done / self._expected) if self._expected else 0
        seconds = time.monotonic() - self._began
        left = seconds * (1 - share) / share if 0 < share < 1 and done >= _FEWEST_FILES else None
        partial = self._file.with_suffix(".partial")
        partial.write_text(
            json.dumps({"log": str(self._log), "share": share, "seconds_left": left})
        )
        partial.replace(self._file)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Keep the file up to date while the block runs."""
        ended = threading.Event()

        def keep() -> None:
            while not ended.wait(_PAUSE_SECONDS):
                # The log may be yet to come, and a full disk is for the compile to report.
                with suppress(OSError):
                    self._write()

        thread = threading.Thread(target=keep, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            self._file.unlink(missing_ok=True)
