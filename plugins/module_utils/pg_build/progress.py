"""A module cannot report while it runs, so a compile keeps its progress in a file."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PAUSE_SECONDS = 1
# make prints each command, and this is in those that compile a file.
_COMPILE_OPTION = b" -c "
# The time that is left is estimated only once this many files are compiled.
_FEWEST_FILES = 20


class Progress:
    """Progress counts the files that a build's log shows to be compiled."""

    def __init__(self, file: Path, log: Path) -> None:
        self._file, self._log = file, log
        self._expected = 0
        self._began, self._log_offset = time.monotonic(), 0

    def expect(self, files: int) -> None:
        """Note that make begins now, and has about this many files to compile."""
        self._log_offset = self._log.stat().st_size if self._log.exists() else 0
        self._began, self._expected = time.monotonic(), files

    def _write(self) -> None:
        done = self._log.read_bytes().count(_COMPILE_OPTION, self._log_offset)
        share = min(1, done / self._expected) if self._expected else 0
        seconds = time.monotonic() - self._began
        left = None
        if 0 < share < 1 and done >= _FEWEST_FILES:
            left = seconds * (1 - share) / share
        partial = self._file.with_suffix(".partial")
        partial.write_text(
            json.dumps({"log": str(self._log), "share": share, "seconds_left": left})
        )
        partial.replace(self._file)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Keep the file up to date while the block runs."""
        ended = threading.Event()

        def write_until_ended() -> None:
            while not ended.wait(_PAUSE_SECONDS):
                # The log may not exist yet, and the compile itself reports a full disk.
                with suppress(OSError):
                    self._write()

        thread = threading.Thread(target=write_until_ended, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            self._file.unlink(missing_ok=True)
