"""This module writes the commands by which a client knows what to run next, and for how long.

The variable `section` names the part of the wrapped script that the client runs, and `left` counts
the transactions until it looks again. A crowd's clients, which `runner/clients/crowd.py` explains,
read the server's clock then. Advisory locks tell them whether the others have started or finished.
"""

import itertools
from dataclasses import dataclass

from pgbenchctl.engines.pgbench.driver.wrapper.language import (
    CLOCK,
    assign,
    increase,
    read_file,
    select,
    when,
)

# The sections are: nothing; the reads that touch all pages; a copy of the user's script that is
# not measured; the measured copy before the clock starts, and after; a flush of the server's
# statistics; and a report of the client's tallies.
IDLE, TOUCH, WARM, SETTLE, MEASURE, FLUSH, REPORT = range(7)
# A client goes through these phases in a crowded turn, and is otherwise in the first.
BETWEEN_TURNS, _LEADING_IN, _COUNTING, _LEADING_OUT = range(4)
# The runner writes the microseconds of a crowded turn into the file of this name.
LENGTH_FILE = "length"
# This is the first half of our advisory locks' keys. It spells pgbc.
_LOCK_CLASS = 0x70676263
# A client looks at the clock after half of what is left of its turn, but not before this share.
_SHORTEST_STRETCH = 1 / 16


@dataclass(frozen=True)
class Turns:
    """Turns stands for `count` equal turns in a row. After the last of all, clients are IDLE."""

    section: int
    # A crowded turn goes by the clock, and this is only the most that one client may count.
    transactions: int = 1
    count: int = 1
    crowded: bool = False


def _by_turn(turns: list[Turns], values: list[int], otherwise: int) -> str:
    """Return a pgbench expression that picks the value for the client's current turn."""
    ends = itertools.accumulate(turn.count for turn in turns)
    cases = (f"WHEN @turn < {end} THEN {value}" for end, value in zip(ends, values, strict=True))
    return f"CASE {' '.join(cases)} ELSE {otherwise} END"


def _lock(function: str, key: str = "@lock") -> str:
    return f"pg_{function}({_LOCK_CLASS}, {key})"


def before_the_gate(turns: list[Turns]) -> list[str]:
    """Return the commands that take a crowded turn's locks: one until started, one until done."""
    if not any(turn.crowded for turn in turns):
        return []
    locks = select(
        starting=_lock("advisory_lock_shared"), counting=_lock("advisory_lock_shared", "@lock + 1")
    )
    return [
        assign("crowded", _by_turn(turns, [int(turn.crowded) for turn in turns], 0)),
        assign("lock", "2 * @turn"),
        *when("@crowded = 1", locks),
    ]


def after_the_gate(turns: list[Turns], directory: str) -> list[str]:
    """Return the commands that begin the next turn."""
    commands = [
        assign("section", _by_turn(turns, [turn.section for turn in turns], IDLE)),
        assign("left", _by_turn(turns, [turn.transactions for turn in turns], 1)),
        increase("turn"),
    ]
    if not any(turn.crowded for turn in turns):
        return commands
    return commands + when(
        "@crowded = 1",
        read_file("length", f"{directory}/{LENGTH_FILE}"),
        select(looked=CLOCK, unlocked=_lock("advisory_unlock_shared")),
        assign("counted_section", "@section"),
        assign("most", "@counted + @left"),
        assign("phase", _LEADING_IN),
        assign("section", WARM),
        assign("stretch", 1),
        assign("left", 1),
    )


def within_a_crowded_turn() -> list[str]:
    """Return the commands that end a stretch of transactions, and choose the next one."""
    counting = f"@phase = {_COUNTING}"
    next_microseconds = (
        f"greatest(@length * {_SHORTEST_STRETCH}, "
        f"CASE WHEN {counting} THEN (@began + @length - @now) / 2 ELSE 0 END)"
    )
    return [
        select(now=CLOCK, free=_lock("try_advisory_xact_lock") + "::int"),
        increase("sent", "@stretch"),
        increase("spent", "@now - @looked"),
        assign("looked", "@now"),
        assign("stretch_counted", f"CASE WHEN {counting} THEN @stretch ELSE 0 END"),
        increase("counted", "@stretch_counted"),
        *when(f"@phase = {_LEADING_OUT} AND @free = 1", assign("phase", BETWEEN_TURNS)),
        *when(
            f"{counting} AND (@now >= @began + @length OR @counted >= @most)",
            select(unlocked=_lock("advisory_unlock_shared")),
            increase("counting_time", "greatest(1, @now - @began)"),
            assign("phase", _LEADING_OUT),
        ),
        *when(
            f"@phase = {_LEADING_IN} AND @free = 1",
            assign("began", "@now"),
            increase("lock"),
            assign("phase", _COUNTING),
        ),
        assign("stretch", f"greatest(1, int({next_microseconds} * @sent / greatest(1, @spent)))"),
        *when(counting, assign("stretch", "least(@stretch, @most - @counted)")),
        # A client that has just finished counting may be the last, so it looks again at once.
        *when(
            f"@phase = {BETWEEN_TURNS} OR (@phase = {_LEADING_OUT} AND @stretch_counted > 0)",
            assign("stretch", 0),
        ),
        assign(
            "section",
            f"CASE WHEN @stretch = 0 THEN {IDLE} WHEN {counting} THEN @counted_section "
            f"ELSE {WARM} END",
        ),
        assign("left", "greatest(1, @stretch)"),
    ]
