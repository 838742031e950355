"""A script suite has tests made of pgbench scripts: its built-in ones, or the user's own."""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.model.suite.base import Dataset, Suite, Test


@dataclass(frozen=True)
class Script:
    name: str
    weight: int
    # A built-in script has no text here, because the pgbench that runs it supplies that.
    text: str | None


@dataclass(frozen=True, kw_only=True)
class ScriptTest(Test):
    """A ScriptTest mixes its scripts by their weights, as pgbench does."""

    scripts: tuple[Script, ...]
    group: str = "tps"
    unit: str = "transactions/s"


@dataclass(frozen=True)
class Input:
    """An Input is a file that loads the data."""

    name: str
    kind: Literal["sql", "archive", "data"]
    # It has this name among the files that are shipped to the host.
    file: str


@dataclass(frozen=True, kw_only=True)
class ScriptData(Dataset):
    # If this is set, pgbench's own tables are made at this scale before the inputs are loaded.
    scale: int | None
    inputs: tuple[Input, ...]
    # The setups give their database these settings. The controller has put each into the arms'
    # configs, or left it out on purpose.
    settled: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ScriptSuite(Suite):
    tests: tuple[ScriptTest, ...]
    dataset: ScriptData
    variables: dict[str, str]
    max_tries: int
