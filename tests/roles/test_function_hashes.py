"""Which functions count as changed, with real gcc and binutils on a few lines of source."""

import subprocess

import pytest

from pgbenchctl.runner.reach.functions import changed_functions, functions_of
from plugins.module_utils.pg_build.reach import instrumenting
from tests.miniature import needs_build_tools

pytestmark = needs_build_tools
HEADER = """\
#define LIMIT 10
struct pair { int first; int second; };
static inline int doubled(int n) { return 2 * n; }
void report(const char *text, int line);
"""
CODE = """\
#include "a.h"
static const int primes[] = {2, 3, 5};
void greets(void) { report("hello", __LINE__); }
void parts(void) { report("goodbye", __LINE__); }
int uses_macro(int n) { return n > LIMIT; }
int uses_inline(int n) { return doubled(n); }
int uses_struct(struct pair *pair) { return pair->second; }
int uses_table(int n) { return primes[n]; }
double uses_constant(double x) { return x * 1.5; }
int counts(void) { static int calls; return ++calls; }
"""


def functions(directory, old="", new=""):
    source = directory / "source"
    source.mkdir(parents=True)
    for name, text in (("a.h", HEADER), ("a.c", CODE)):
        (source / name).write_text(text.replace(old, new) if old else text)
    for words in (["-c", "a.c"], ["-shared", "a.o", "-o", "a.so"]):
        subprocess.run(
            ["gcc", "-O2", "-fPIC", *instrumenting.CFLAGS, *words], cwd=source, check=True
        )
    instrumenting.finish(directory, "gcc", source, [source / "a.so"])
    return functions_of([directory])


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return functions(tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("LIMIT 10", "LIMIT 11", ["a.c uses_macro"]),
        ("2 * n", "3 * n", ["a.h doubled"]),
        ("int first;", "long first;", ["a.c uses_struct"]),
        ("3, 5", "3, 7", ["a.c uses_table"]),
        ("1.5", "2.5", ["a.c uses_constant"]),
        ('"hello"', '"hello again"', ["a.c greets"]),
        ("void greets", "\n\n/* A comment moves the lines. */\nvoid greets", []),
        (
            "void greets",
            "int added(void) { static int n; return n++; }\nvoid greets",
            ["a.c added"],
        ),
    ],
)
def test_only_the_functions_that_an_edit_affects_are_changed(base, tmp_path, old, new, changed):
    found = changed_functions(functions(tmp_path, old, new), base).values()
    assert [f"{function.file} {function.name}" for function in found] == changed
