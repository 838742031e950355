"""A small extension, whose one costly function takes as many turns as it is written with."""

from tests.miniature import git

_CODE = """\
#include "postgres.h"
#include "fmgr.h"
PG_MODULE_MAGIC;
#define TURNS {turns}
PG_FUNCTION_INFO_V1(spin);
Datum spin(PG_FUNCTION_ARGS) {{ for (volatile int i = 0; i < TURNS; i++); PG_RETURN_INT32(1); }}
PG_FUNCTION_INFO_V1(turns);
Datum turns(PG_FUNCTION_ARGS) {{ PG_RETURN_INT32(TURNS); }}
"""
_FILES = {
    "Makefile": "MODULES = spinner\nEXTENSION = spinner\nDATA = spinner--1.0.sql\n"
    "PG_CONFIG = pg_config\nPGXS := $(shell $(PG_CONFIG) --pgxs)\ninclude $(PGXS)\n",
    "spinner.control": "default_version = '1.0'\nmodule_pathname = '$libdir/spinner'\n",
    "spinner--1.0.sql": "CREATE FUNCTION spin() RETURNS int AS 'MODULE_PATHNAME' LANGUAGE C;\n"
    "CREATE FUNCTION turns() RETURNS int AS 'MODULE_PATHNAME' LANGUAGE C;\n",
}


def write_extension(directory, turns=1000):
    directory.mkdir(exist_ok=True)
    for name, text in (_FILES | {"spinner.c": _CODE.format(turns=turns)}).items():
        (directory / name).write_text(text)
    return directory


def write_versions(directory, committed, edited):
    """Return the flags for a commit of the extension, and for an edit of it."""
    write_extension(directory, committed)
    git(directory, "init", "-q")
    git(directory, "add", "-A")
    git(directory, "commit", "-qm", "first")
    write_extension(directory, edited)
    return [f"--extension={directory}@HEAD", f"--extension={directory}"]
