"""These functions write pgbench's script language. In their input, `@name` is our variable."""

import re

CLOCK = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_PREFIX = "pgbenchctl_"
_MENTION = re.compile(rf":({_PREFIX}\w+)")


def _expanded(text: str) -> str:
    return text.replace("@", f":{_PREFIX}")


def variable(name: str) -> str:
    return _expanded(f"@{name}")


def variables_in(text: str) -> list[str]:
    """Return the full names of our variables that a script reads."""
    return sorted(set(_MENTION.findall(text)))


def assign(name: str, expression: str | int) -> str:
    return f"\\set {_PREFIX}{name} {_expanded(str(expression))}"


def increase(name: str, amount: str | int = 1) -> str:
    return assign(name, f"@{name} + ({amount})")


def select(**columns: str) -> str:
    """Return a query that assigns each of these SQL expressions to the variable of its name."""
    listed = ", ".join(f"{_expanded(text)} AS {_PREFIX}{name}" for name, text in columns.items())
    return f"SELECT {listed} \\gset"


def read_file(name: str, path: str) -> str:
    """Return a command that assigns the number in a file to a variable."""
    return f"\\setshell {_PREFIX}{name} read number <{path} ; echo $number"


def opening(condition: str) -> list[str]:
    """Return the commands that open a block, which `\\endif` closes."""
    # The block goes under \else, because before 2025 pgbench mishandled an \if inside a false \if.
    return [f"\\if NOT ({_expanded(condition)})", "\\else"]


def when(condition: str, *commands: str) -> list[str]:
    return [*opening(condition), *commands, "\\endif"]
