"""This module wraps a script so that its clients run in turns, and wait for the runner between.

At a gate the client waits in a shell command. That is a command of its own, so no statement's
latency includes the wait. The wrapper holds each script twice, because pgbench keeps latencies by
command and the warm-up must stay out of them.
"""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.script import Command

# In each turn a client runs one section of the wrapped script: nothing, the reads that touch all
# pages, the user's script as a warm-up, the user's script for real, or a flush of the statistics.
IDLE, TOUCH, WARM, MEASURE, FLUSH = range(5)
VARIABLES = {"pgbenchctl_turn": 0, "pgbenchctl_left": 0, "pgbenchctl_section": IDLE}
# A client that reaches a gate says so on the named pipe of this name.
ARRIVALS = "arrivals"
# When a reply is there by the time pgbench first looks, as on a shared core it often is, pgbench
# does not read the clock, and charges the time to a later command. This is that command.
_READ_CLOCK = "\\set pgbenchctl_ignored 0"
# A Place is the number of a script and the number of a command in it. Both count from 0.
Place = tuple[int, int]


@dataclass(frozen=True)
class Turns:
    """Turns stands for `count` equal turns in a row. After the last of all, clients are IDLE."""

    section: int
    transactions: int = 1
    count: int = 1


def _by_turn(turns: list[Turns], values: list[int], otherwise: int) -> str:
    """Return a pgbench expression that picks the value for the client's current turn."""
    ends = itertools.accumulate(turn.count for turn in turns)
    cases = (
        f"WHEN :pgbenchctl_turn < {end} THEN {value}"
        for end, value in zip(ends, values, strict=True)
    )
    return f"CASE {' '.join(cases)} ELSE {otherwise} END"


@dataclass(frozen=True)
class Cuts:
    """Cuts decides where a long transaction gives way to the other arms.

    The arm that is slowest in a long statement ends it last, with the CPU's caches to itself. If
    the others waited for it there, it would look faster in the short statement that follows. So
    where there are long statements, the arms meet only before each, and run the rest straight on.
    """

    # By label, one execution of the statement takes this long.
    statement_seconds: dict[str, float]
    slice_seconds: float
    long_seconds: float

    @property
    def has_long(self) -> bool:
        return max(self.statement_seconds.values()) > self.long_seconds


@dataclass
class Wrapper:
    """A Wrapper builds the scripts that one pgbench runs, and remembers what is where in them."""

    directory: Path
    turns: list[Turns]
    scripts: list[list[str]] = field(default_factory=list)
    # These are the measured copies of the user's commands, with their labels. Part of the latency
    # of a labelled command may be charged to the _READ_CLOCK after it.
    measured: dict[Place, str | None] = field(default_factory=dict)
    # Error messages call the user's commands by these names.
    names: dict[Place, str] = field(default_factory=dict)
    # These gates are within a transaction. One that leads into a long statement maps to its place.
    inner_gates: dict[Place, Place | None] = field(default_factory=dict)
    # At these inner gates, an arm waits until all arms are there.
    meeting_gates: set[Place] = field(default_factory=set)
    # These gates are reached while the measurement's clock runs.
    timed_gates: set[Place] = field(default_factory=set)

    def _add(self, *texts: str) -> Place:
        """Append commands to the current script, and return the place of its last command."""
        self.scripts[-1] += texts
        return len(self.scripts) - 1, len(self.scripts[-1]) - 1

    def _gate(self) -> Place:
        here = f"{len(self.scripts) - 1} {len(self.scripts[-1])}"
        # \setshell would not do: while one thread waits in that, no other can start a shell.
        return self._add(
            f"\\shell set -- :client_id ; echo $1 {here} >{self.directory}/{ARRIVALS}"
            f" ; read go <{self.directory}/$1"
        )

    def _open(self, section: int) -> None:
        # The section goes under \else, because before 2025 pgbench mishandled an \if inside a
        # false \if.
        self._add(f"\\if :pgbenchctl_section <> {section}", "\\else")

    def _inner_gate(self) -> Place:
        """Add a gate within the transaction, unless the last command is one already."""
        last = self._add()
        if last not in self.inner_gates:
            last = self._gate()
            self.inner_gates[last] = None
            self.timed_gates.add(last)
        return last

    def _add_measured(self, commands: list[Command], prefix: str, cuts: Cuts | None) -> None:
        since_gate = 0.0
        for command in commands:
            label = command.label and prefix + command.label
            seconds = cuts.statement_seconds.get(label, 0.0) if cuts and label else 0.0
            gate, is_long = None, False
            if cuts and label and not command.in_pipeline:
                is_long = seconds > cuts.long_seconds
                if is_long or (since_gate >= cuts.slice_seconds and not cuts.has_long):
                    gate = self._inner_gate()
                    self.meeting_gates.add(gate)
            since_gate = seconds if gate else since_gate + seconds
            place = self._add(command.text)
            self.measured[place] = label
            self.names[place] = label or f"{prefix}#{command.position}"
            if label:
                self._add(_READ_CLOCK)
            if gate and is_long:
                self.inner_gates[gate] = None if command.meta else place
                self._inner_gate()

    def add_script(
        self, commands: list[Command], prefix: str, upkeep: dict[int, list[str]], cuts: Cuts | None
    ) -> None:
        """Wrap one script. `upkeep` has the statements of the sections TOUCH and FLUSH."""
        self.scripts.append([])
        # A client with no transaction left in its turn waits at a gate, then looks up the next.
        self._add("\\if :pgbenchctl_left > 0", "\\else", f"\\if :pgbenchctl_section = {MEASURE}")
        self.timed_gates.add(self._gate())
        self._add("\\else")
        self._gate()
        turns = self.turns
        self._add(
            "\\endif",
            f"\\set pgbenchctl_section {_by_turn(turns, [turn.section for turn in turns], IDLE)}",
            f"\\set pgbenchctl_left {_by_turn(turns, [turn.transactions for turn in turns], 1)}",
            "\\set pgbenchctl_turn :pgbenchctl_turn + 1",
            "\\endif",
            "\\set pgbenchctl_left :pgbenchctl_left - 1",
        )
        self._open(MEASURE)
        self._add_measured(commands, prefix, cuts)
        self._add("\\endif", f"\\if :pgbenchctl_section = {MEASURE}", "\\else")
        self._open(WARM)
        for command in commands:
            self.names[self._add(command.text)] = prefix + (command.label or f"#{command.position}")
        self._add("\\endif")
        for section, statements in upkeep.items():
            self._open(section)
            self._add(*(f"{statement};" for statement in statements), "\\endif")
        self._add("\\endif")
