"""This module wraps a script so that its clients run in turns, and wait for the runner between.

At a gate the client waits in a shell command. That is a command of its own, so no statement's
latency includes the wait. The wrapper holds each script twice, because pgbench keeps latencies by
command and the warm-up must stay out of them.

pgbench also prepares statements by command. So under the prepared protocol the measured copy runs
early too, until its plans have settled. The server's clock times those runs, to take them off.
"""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgbenchctl.engines.pgbench.driver.invocation import ParsedScript, has_parameters
from pgbenchctl.engines.pgbench.driver.script import Command
from pgbenchctl.engines.pgbench.driver.wrapper import turns
from pgbenchctl.engines.pgbench.driver.wrapper.language import (
    CLOCK,
    assign,
    increase,
    opening,
    select,
    variable,
    when,
)
from pgbenchctl.engines.pgbench.driver.wrapper.turns import MEASURE, SETTLE, Turns
from pgbenchctl.psql.masking import mask

# A client that reaches a gate says so on the named pipe of this name.
ARRIVALS = "arrivals"
# The clients append their tallies to the file of this name.
TALLIES = "tallies"
# pgbench allows 256 characters in a shell command.
_TALLIES_PER_LINE = 8
# Other statements have no plan, and some must be the first in their transaction.
_HAS_A_PLAN = re.compile(r"[\s(]*(select|insert|update|delete|merge|with|values|table)\b", re.I)
# This comment tells a measured statement from its copy, among the prepared ones.
_TAG = "/* pgbenchctl {} */"
_CUSTOM_PLANS = (
    "(SELECT coalesce(sum(custom_plans), 0) FROM pg_prepared_statements "
    f"WHERE strpos(statement, '{_TAG}') > 0)"
)
_TERMINATOR = re.compile(r"[\s;]*(\\[ga]set\b.*)?$", re.IGNORECASE)
# A Place is the number of a script and the number of a command in it. Both count from 0.
Place = tuple[int, int]


def _tagged(command: Command, tally: int) -> Command:
    """Put the tag at the statement's end, since an extension may look for hints at its start."""
    end = next(_TERMINATOR.finditer(mask(command.text))).start()
    return replace(command, text=f"{command.text[:end]} {_TAG.format(tally)}{command.text[end:]}")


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
class Statement:
    """A Statement is a labelled command of the measured copy. Its tallies are given by number."""

    label: str
    place: Place
    # Its latency is that of all these commands: the rest of a pipeline, and the command after it.
    places: list[Place]
    executions: int
    custom_plans: int | None
    early_executions: int | None = None
    early_microseconds: int | None = None
    # These commands read the server's clock, and a part of their time is in those microseconds.
    clock_places: list[Place] = field(default_factory=list)


@dataclass(frozen=True)
class MeasuredScript:
    weight: int
    statements: list[Statement]
    # These are its commands that have no label, such as \set.
    others: list[Place]
    # This is the number of the tally of its timed transactions that succeeded.
    successes: int


@dataclass
class Wrapper:
    """A Wrapper builds the scripts that one pgbench runs, and remembers what is where in them."""

    directory: Path
    turns: list[Turns]
    cuts: Cuts | None = None
    # Each client runs each script's measured copy so many times before the clock starts.
    settling: int = 0
    # If this is set, the server counts the custom plans of each prepared statement.
    counts_plans: bool = False
    # If this is set, a pass that takes a turn runs nothing else, so that its wait is in no
    # transaction's line of the log. That would cut a transaction off from its retries.
    has_own_passes: bool = False
    scripts: list[list[str]] = field(default_factory=list)
    measured: list[MeasuredScript] = field(default_factory=list)
    # Error messages call the user's commands by these names.
    names: dict[Place, str] = field(default_factory=dict)
    # These gates are within a transaction. One that leads into a long statement maps to its place.
    inner_gates: dict[Place, Place | None] = field(default_factory=dict)
    # At these inner gates, an arm waits until all arms are there.
    meeting_gates: set[Place] = field(default_factory=set)
    # These gates are reached while the measurement's clock runs.
    timed_gates: set[Place] = field(default_factory=set)
    _tallies: int = 0
    # This is the latest inner gate, until one of the user's commands follows it.
    _open_gate: Place | None = None

    def _add(self, *texts: str) -> Place:
        """Append commands to the current script, and return the place of its last command."""
        self.scripts[-1] += texts
        return len(self.scripts) - 1, len(self.scripts[-1]) - 1

    def _new_tally(self) -> int:
        self._tallies += 1
        return self._tallies - 1

    def _add_tally(self, section: int, amount: str = "1") -> int:
        """Append a command that increases a new tally in one section, and return its number."""
        tally = self._new_tally()
        # This has no \if, which an old pgbench would enter within the user's own false one.
        self._add(
            increase(f"tally{tally}", f"CASE WHEN @running = {section} THEN {amount} ELSE 0 END")
        )
        return tally

    def _gate(self) -> Place:
        here = f"{len(self.scripts) - 1} {len(self.scripts[-1])}"
        effort = " ".join(map(variable, ("counted", "sent", "counting_time")))
        # \setshell would not do: while one thread waits in that, no other can start a shell.
        return self._add(
            f"\\shell set -- :client_id {effort} ; echo {here} $* >{self.directory}/{ARRIVALS}"
            f" ; read go <{self.directory}/$1"
        )

    def _inner_gate(self) -> Place:
        """Add a gate within the transaction, unless the last command is one already."""
        if not self._open_gate:
            self._add(*opening(f"@running = {MEASURE}"))
            self._open_gate = self._gate()
            self._add("\\endif")
            self.inner_gates[self._open_gate] = None
            self.timed_gates.add(self._open_gate)
        return self._open_gate

    def _add_own(self, command: Command, script: ParsedScript) -> Place:
        """Append one of the user's commands."""
        place, self._open_gate = self._add(command.text), None
        self.names[place] = script.name_of(command)
        return place

    def _add_clock_reading(self, name: str) -> list[Place]:
        """Append the commands that read the server's clock in an early run. Return their places."""
        self._add(*opening(f"@running = {SETTLE}"))
        # pgbench may charge the query's time to the next command, so we add one of our own.
        places = [self._add(select(reading=CLOCK)), self._add(assign(name, "@reading"))]
        self._add("\\endif")
        return places

    def _add_statement(self, commands: list[Command], script: ParsedScript) -> Statement:
        """Append a labelled command, or a whole pipeline, with the commands that tally it."""
        last = commands[-1]
        has_a_plan = len(commands) > 1 or _HAS_A_PLAN.match(mask(last.text))
        clock_places = self._add_clock_reading("before") if self.settling and has_a_plan else []
        custom_plans = None
        if self.counts_plans and has_a_plan and has_parameters(last):
            custom_plans = self._new_tally()
            commands = [_tagged(last, custom_plans)]
        places = [self._add_own(command, script) for command in commands]
        statement = Statement(
            script.name_of(last), places[-1], places, self._new_tally(), custom_plans
        )
        # When a reply is there by the time pgbench first looks, as on a shared core it often is,
        # pgbench does not read the clock, and charges the time to the next command.
        places.append(self._add(increase(f"tally{statement.executions}")))
        if not self.settling:
            return statement
        if clock_places:
            statement.clock_places = clock_places + self._add_clock_reading("after")
            statement.early_microseconds = self._add_tally(SETTLE, "@after - @before")
        statement.early_executions = self._add_tally(SETTLE)
        return statement

    def _add_measured(self, script: ParsedScript) -> None:
        cuts, since_gate = self.cuts, 0.0
        statements, others = [], []
        pipeline: list[Command] = []
        for command in script.commands:
            if not command.label:
                if command.in_pipeline or command.meta == "startpipeline":
                    pipeline.append(command)
                else:
                    others.append(self._add_own(command, script))
                continue
            label = script.name_of(command)
            seconds = cuts.statement_seconds.get(label, 0.0) if cuts else 0.0
            gate, is_long = None, False
            if cuts and not pipeline:
                is_long = seconds > cuts.long_seconds
                if is_long or (since_gate >= cuts.slice_seconds and not cuts.has_long):
                    gate = self._inner_gate()
                    self.meeting_gates.add(gate)
            since_gate = seconds if gate else since_gate + seconds
            statements.append(self._add_statement([*pipeline, command], script))
            pipeline = []
            if gate and is_long:
                self.inner_gates[gate] = None if command.meta else statements[-1].place
                self._inner_gate()
        for command in pipeline:
            self._add_own(command, script)
        successes, self._open_gate = self._add_tally(MEASURE), None
        self.measured.append(MeasuredScript(script.weight, statements, others, successes))

    def _add_turn_taking(self) -> None:
        """Append the commands that decide which section this transaction is `running`."""
        self._add(assign("running", "@section"), *opening("@left = 0"), assign("was", "@phase"))
        if any(turn.crowded for turn in self.turns):
            self._add(*when(f"@was <> {turns.BETWEEN_TURNS}", *turns.within_a_crowded_turn()))
        self._add(*opening(f"@was = {turns.BETWEEN_TURNS}"), *turns.before_the_gate(self.turns))
        self._add(*opening(f"@section = {MEASURE}"))
        self.timed_gates.add(self._gate())
        self._add("\\endif", *opening(f"@section <> {MEASURE}"))
        self._gate()
        self._add("\\endif", *turns.after_the_gate(self.turns, str(self.directory)))
        self._add("\\endif", assign("running", turns.IDLE if self.has_own_passes else "@section"))
        self._add(increase("left", int(self.has_own_passes)), "\\endif", increase("left", -1))
        if self.settling:
            # pgbench draws the scripts by weight. One that has settled passes, until all have.
            settled = f"settled{len(self.scripts)}"
            passing = when(
                f"@{settled} > {self.settling}", assign("running", turns.IDLE), increase("left")
            )
            self._add(*when(f"@running = {SETTLE}", increase(settled), *passing))

    def _report(self) -> list[str]:
        """Return the commands that write out all tallies, each line with its first one's number."""
        tallies = (own.custom_plans for script in self.measured for own in script.statements)
        commands = [
            select(**{f"tally{tally}": _CUSTOM_PLANS.format(tally)})
            for tally in tallies
            if tally is not None
        ]
        for first in range(0, self._tallies, _TALLIES_PER_LINE):
            numbers = range(first, min(self._tallies, first + _TALLIES_PER_LINE))
            values = " ".join(variable(f"tally{number}") for number in numbers)
            commands.append(f"\\shell echo {first} {values} >>{self.directory}/{TALLIES}")
        return commands

    def wrap(self, scripts: list[ParsedScript], upkeep: dict[int, list[str]]) -> None:
        """Wrap the scripts. `upkeep` has the statements of the sections TOUCH and FLUSH."""
        for script in scripts:
            self.scripts.append([])
            self._add_turn_taking()
            self._add(*opening(f"@running = {MEASURE} OR @running = {SETTLE}"))
            self._add_measured(script)
            self._add("\\endif", *opening(f"@running <> {MEASURE}"))
            self._add(*opening(f"@running = {turns.WARM}"))
            for command in script.commands:
                self._add_own(command, script)
            self._add("\\endif")
            for section, statements in upkeep.items():
                self._add(*when(f"@running = {section}", *(f"{text};" for text in statements)))
        # Whichever script is drawn for the report, it gives the tallies of all.
        for commands in self.scripts:
            commands += [*when(f"@running = {turns.REPORT}", *self._report()), "\\endif"]
