"""Everything the runner leaves for the controller. Each file appears whole or not at all."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pgbenchctl.model.codec import encode
from pgbenchctl.runner.plan import Json, Plan

_SECONDS_WORTH_SHOWING = 3


class Journal:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        # For other programs' output, in the turn that is under way.
        self._raw = directory / "raw"
        for name in ("arms", "logs", "plans", "samples"):
            (directory / name).mkdir(exist_ok=True)

    def _replace(self, name: str, text: str) -> None:
        """Synced, or a host that loses power could come back with an empty file of that name."""
        partial = self.directory / f"{name}.partial"
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self.directory / name)

    def write(self, name: str, content: object) -> None:
        self._replace(name, json.dumps(encode(content), indent=1) + "\n")

    def commit(self, name: str, samples: list[Json]) -> None:
        self._replace(
            f"samples/{name}.jsonl", "".join(json.dumps(encode(each)) + "\n" for each in samples)
        )
        directory = os.open(self.directory / "samples", os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

    def keep_query_plan(self, plan_id: str, explained: Json) -> None:
        name = f"plans/{plan_id}.json"
        if not (self.directory / name).exists():
            self._replace(name, json.dumps(explained) + "\n")

    def begin_turn(self, name: str) -> None:
        self._raw = self.directory / "raw" / name

    def keep_series(self, name: str, series: Json) -> str:
        """Of the turn that is under way. Returns its place, for the sample."""
        place = f"series/{self._raw.name}/{name}.json"
        (self.directory / place).parent.mkdir(parents=True, exist_ok=True)
        self._replace(place, json.dumps(encode(series), separators=(",", ":")) + "\n")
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

    def status(self) -> Json:
        try:
            return dict(json.loads((self.directory / "status.json").read_bytes()))
        except FileNotFoundError:
            return {}

    def update_status(self, **changes: object) -> None:
        status = {**self.status(), **changes, "updated": time.time()}
        self._replace("status.json", json.dumps(status) + "\n")

    def show_detail(self, detail: str, plan: Plan) -> None:
        """Which step of a sequence is running, unless they are so short as to flood the output."""
        if plan.suite["forecast"]["seconds"] < _SECONDS_WORTH_SHOWING * len(plan.steps):
            return
        status = self.status()
        left = status["remaining_seconds"]
        left = left and max(0, left - (time.time() - status["updated"]))
        step = f"{status['step'].partition(':')[0]}: {detail}"
        self.update_status(step=step, remaining_seconds=left)
