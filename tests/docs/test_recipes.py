"""Every command of the recipes has a test. Those tests are with the others of their subject."""

import importlib
import re

from tests.paths import CHECKOUT
from tests.recipes import PAGE, lines_by_recipe


def declared_commands():
    for path in CHECKOUT.glob("tests/*/test_*.py"):
        if re.search(r"^@runs\(", path.read_text(), re.MULTILINE):
            module = importlib.import_module(f"tests.{path.parent.name}.{path.stem}")
            for name, test in vars(module).items():
                if name.startswith("test_"):
                    yield from getattr(test, "recipe_commands", ())


def test_every_command_is_run_by_a_test():
    written = {(recipe, line) for recipe, lines in lines_by_recipe().items() for line in lines}
    assert written
    assert written == {(command.recipe, command.line) for command in declared_commands()}


def test_no_command_is_in_a_block_that_the_tests_do_not_read():
    fences = re.findall(r"^ *```.*", PAGE.read_text(), re.MULTILINE)
    assert set(fences[::2]) <= {"```sh", "```yaml"}
