"""A script suite has tests made of pgbench scripts: its built-in ones, or the user's own."""

from dataclasses import dataclass

from pgbenchctl.model.suite.base import Test, ending_of
from pgbenchctl.model.suite.setups import OwnSuite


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

    @property
    def full_name(self) -> str:
        """This names all the scripts, even where the test's own name is shorter."""
        return "+".join(script.name for script in self.scripts) + ending_of(self.point)

    @property
    def other_names(self) -> tuple[str, ...]:
        return (*super().other_names, self.full_name)


@dataclass(frozen=True, kw_only=True)
class ScriptSuite(OwnSuite):
    tests: tuple[ScriptTest, ...]
    max_tries: int

    def own_sql(self, test_name: str | None = None) -> dict[str, str]:
        tests = [test for test in self.tests if test_name in (None, test.name)]
        return {
            script.name: script.text for test in tests for script in test.scripts if script.text
        }
