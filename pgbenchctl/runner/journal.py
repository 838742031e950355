"""Everything the runner leaves for the controller. Each file appears whole or not at all."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

from pgbenchctl.runner.plan import Json


class Journal:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        for name in ("arms", "logs", "plans", "samples"):
            (directory / name).mkdir(exist_ok=True)

    def _replace(self, name: str, text: str, *, durable: bool) -> None:
        partial = self.directory / f"{name}.partial"
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(self.directory / name)

    def write(self, name: str, content: object) -> None:
        self._replace(name, json.dumps(content, indent=1) + "\n", durable=True)

    def commit(self, name: str, samples: list[Json]) -> None:
        lines = "".join(json.dumps(sample) + "\n" for sample in samples)
        self._replace(f"samples/{name}.jsonl", lines, durable=True)

    def keep_query_plan(self, plan_id: str, explained: Json) -> None:
        name = f"plans/{plan_id}.json"
        if not (self.directory / name).exists():
            self._replace(name, json.dumps(explained) + "\n", durable=False)

    def log_path(self, arm_id: str) -> Path:
        return self.directory / "logs" / f"{arm_id}.log"

    def status(self) -> Json:
        try:
            return dict(json.loads((self.directory / "status.json").read_bytes()))
        except FileNotFoundError:
            return {}

    def update_status(self, **changes: object) -> None:
        status = {**self.status(), **changes, "updated": time.time()}
        self._replace("status.json", json.dumps(status) + "\n", durable=False)
