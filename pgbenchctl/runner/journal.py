"""The journal writes the runner's files for the controller. Each appears whole or not at all."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pgbenchctl.model.codec import decode, encode
from pgbenchctl.model.diagnostics.explain import ExplainOutput
from pgbenchctl.model.sample import Sample, Timeline
from pgbenchctl.model.server import ProbedServer
from pgbenchctl.model.status import Status
from pgbenchctl.model.suite.base import SequenceSuite
from pgbenchctl.runner.host.locks import locked
from pgbenchctl.runner.watching.board import Board

# Steps that are shorter than this on average would flood the controller's output.
_SECONDS_WORTH_SHOWING = 3


class Journal:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.board = Board()
        # Other programs' output goes here. Each turn has a folder of its own.
        self._raw = directory / "raw"
        for name in ("arms", "logs", "plans", "samples"):
            (directory / name).mkdir(exist_ok=True)

    def _replace(self, name: str, text: str) -> None:
        partial = self.directory / f"{name}.partial"
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            # Without this, a host that loses power could come back with an empty file.
            os.fsync(file.fileno())
        partial.replace(self.directory / name)

    def write(self, name: str, record: object) -> None:
        self._replace(name, json.dumps(encode(record), indent=1) + "\n")

    def probed(self, arm_id: str) -> ProbedServer:
        text = (self.directory / f"arms/{arm_id}.json").read_bytes()
        return decode(ProbedServer, json.loads(text))

    def commit(self, turn: str, samples: list[Sample]) -> None:
        lines = (json.dumps(encode(sample)) + "\n" for sample in samples)
        self._replace(f"samples/{turn}.jsonl", "".join(lines))
        directory = os.open(self.directory / "samples", os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

    def keep_query_plan(self, plan_id: str, explained: ExplainOutput) -> None:
        name = f"plans/{plan_id}.json"
        if not (self.directory / name).exists():
            self._replace(name, json.dumps(explained) + "\n")

    def begin_turn(self, name: str) -> None:
        self._raw = self.directory / "raw" / name

    def keep_series(self, name: str, timeline: Timeline) -> str:
        """Write a timeline of the current turn, and return its path for the sample."""
        place = f"series/{self._raw.name}/{name}.json"
        (self.directory / place).parent.mkdir(parents=True, exist_ok=True)
        self._replace(place, json.dumps(encode(timeline), separators=(",", ":")) + "\n")
        return place

    @contextmanager
    def raw_output(self, name: str) -> Iterator[IO[bytes]]:
        self._raw.mkdir(parents=True, exist_ok=True)
        partial = self._raw / f"{name}.partial"
        try:
            with partial.open("wb") as file:
                yield file
        finally:
            partial.replace(self._raw / name)

    def log_path(self, arm_id: str) -> Path:
        return self.directory / "logs" / f"{arm_id}.log"

    def status(self) -> Status:
        """Read the status from its file, since the supervisor and the worker both write it."""
        try:
            return decode(Status, json.loads((self.directory / "status.json").read_bytes()))
        except FileNotFoundError:
            return Status()

    @contextmanager
    def changed_status(self) -> Iterator[Status]:
        """Yield the status, and write it back with the block's changes."""
        # The lock keeps the supervisor from writing over a change of the worker's.
        with locked(self.directory):
            status = self.status()
            yield status
            status.updated = time.time()
            self._replace("status.json", json.dumps(encode(status)) + "\n")

    def show_step(self, step: str, remaining_seconds: float | None = None) -> None:
        with self.changed_status() as status:
            status.step, status.remaining_seconds = step, remaining_seconds

    def show_detail(self, detail: str, suite: SequenceSuite) -> None:
        """Add to the status which step of a sequence is running."""
        if suite.forecast.seconds < _SECONDS_WORTH_SHOWING * len(suite.steps):
            return
        with self.changed_status() as status:
            without_detail, _, _ = (status.step or "").partition(":")
            status.step = f"{without_detail}: {detail}"
            if status.remaining_seconds and status.updated:
                passed = time.time() - status.updated
                status.remaining_seconds = max(0, status.remaining_seconds - passed)
