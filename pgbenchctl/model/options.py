"""These are the options of a sweep, as the runner and the run directory keep them."""

from dataclasses import dataclass, field
from typing import Literal

from pgbenchctl.model.codec import Echoed, TextEnum


class EngineName(TextEnum):
    NATIVE = "native"
    SYSBENCH = "sysbench"
    PGBENCH = "pgbench"
    INSERT = "insert"


@dataclass(frozen=True, kw_only=True)
class MeasuringOptions(Echoed):
    """The runner is told these options, and the run directory stores them."""

    engine: EngineName = EngineName.NATIVE
    schedule: Literal["auto", "interleaved", "serial"] = "auto"
    clients: list[int] = field(default_factory=lambda: [1])
    seed: int | None = None
    seconds: float | None = None
    write_seconds: float | None = None
    transactions: int | None = None
    slice_ms: float | None = None
    prepared: bool = True
    relink: bool = True
    sysbench: str | None = None
    memory_limit: int | None = None
    precision: float | None = None
    budget: float | None = None


@dataclass(frozen=True, kw_only=True)
class RunOptions(MeasuringOptions):
    """The run directory stores these options too, but the runner has no use for them."""

    base: str | None = None
    within: Literal["build", "config"] | None = None
    margin: float = 0.02
    suite: str = "sysbench32"
    tests: list[str] = field(default_factory=list)
    rows: int | None = None
    tables: int = 1
    rounds: int | None = None
    primary_key: bool = True
    scale: int | None = None
    max_tries: int = 1
    churn_rows: int | None = None
    rate: list[int] = field(default_factory=list)
