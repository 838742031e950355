"""Tests get the commands of docs/recipes.md from here, so that they run what the page says."""

import functools
import re
import subprocess
from dataclasses import dataclass

from tests.paths import CHECKOUT

PAGE = CHECKOUT / "docs/recipes.md"
_ran = set()


def lines_by_recipe():
    """Return the commands in the page's `sh` blocks, under the heading of their recipe."""
    found = {}
    for section in PAGE.read_text().split("\n## "):
        blocks = "".join(re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL))
        lines = blocks.replace("\\\n", "").splitlines()
        found[section.partition("\n")[0]] = [line for line in lines if line.strip()]
    return found


def _bash(script, **options):
    done = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def arguments_in(script, **options):
    """Run a shell script, and return the arguments that it would give to pgbenchctl."""
    recorder = r'pgbenchctl() { printf "%s\0" "$@" >&2; }'
    return _bash(f"{recorder}\n{script}", **options).stderr.split("\0")[:-1]


@dataclass(frozen=True)
class Command:
    """A Command is the one line of a recipe in which the regular expression is found."""

    recipe: str
    pattern: str

    @property
    def line(self):
        lines = [line for line in lines_by_recipe()[self.recipe] if re.search(self.pattern, line)]
        assert len(lines) == 1, f"{self} must match one command, but matches {lines}."
        return lines[0]

    def run(self, runner, *appended, cwd, **options):
        """Run a command of pgbenchctl with `direct` or `pgbenchctl`, and with further flags."""
        done = runner(*arguments_in(self.line, cwd=cwd), *appended, cwd=cwd, **options)
        _ran.add(self)
        return done

    def run_in_shell(self, **options):
        """Run a command of another program as it stands."""
        _bash(self.line, **options)
        _ran.add(self)


def runs(*commands):
    """Declare that a test or its fixtures run these commands. The test fails if they do not."""

    def decorate(test):
        @functools.wraps(test)
        def checked(**fixtures):
            test(**fixtures)
            assert _ran.issuperset(commands), f"{set(commands) - _ran} never ran."

        checked.recipe_commands = commands
        return checked

    return decorate
