"""This module finds what reads the dotted settings that no preloaded library defines.

A library may load when a query first calls it, and SQL may read any name with current_setting.
"""

import contextlib
import re

from pgbenchctl.runner.cluster import sql
from pgbenchctl.runner.cluster.server import Server, complaints
from pgbenchctl.runner.errors import RunError

# A library that is given a bad value only warns, and then uses its default.
_REJECTED = re.compile(r"WARNING: .*(invalid|outside the valid|requires a)")
_UNKNOWN_NAME = "configuration parameter name"
# initdb's own objects have ids under 16384.
_LIBRARIES = """
    SELECT DISTINCT coalesce(p.probin, handler.probin)
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
    LEFT JOIN pg_proc handler ON handler.oid = l.lanplcallfoid
    WHERE p.oid >= 16384 AND p.pronamespace::regnamespace::text <> 'pgbenchctl_upkeep'"""
_STORED_SQL = """
    SELECT definition FROM (
        SELECT pg_get_functiondef(oid) FROM pg_proc WHERE oid >= 16384 AND prokind IN ('f', 'p')
        UNION ALL SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE oid >= 16384
        UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
        UNION ALL SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
        UNION ALL SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE oid >= 16384
        UNION ALL SELECT concat(qual, ' ', with_check) FROM pg_policies
    ) AS stored (definition) WHERE definition ILIKE '%current_setting%'"""
_COMMENT = re.compile(r"^\s*--.*", re.MULTILINE)
_READ = re.compile(r"""(?:current_setting\s*\(\s*'+|\bshow\s+"?)([\w$.]+)""", re.IGNORECASE)
_LOAD = re.compile(r"\bload\s+'([^']+)'", re.IGNORECASE)
_DO_BLOCK = re.compile(r"\bdo\s+(\$|'|language\s+plpgsql)", re.IGNORECASE)


def rejected_values(log: str) -> list[str]:
    """Return the warnings in a server's log about settings that a library did not accept."""
    return list(dict.fromkeys(filter(_REJECTED.match, complaints(log))))


def settings_in_use(server: Server, names: set[str], scripts: str, setups: str) -> dict[str, str]:
    """Return the values of those of the settings that the loaded database or the SQL reads."""
    scripts, log_size = _COMMENT.sub("", scripts), server.log_size()
    libraries = [library for (library,) in server.query(_LIBRARIES) if library]
    # What a setup loads into its own session is gone before the tests run.
    libraries += _LOAD.findall(scripts) + (["plpgsql"] if _DO_BLOCK.search(scripts) else [])
    texts = [scripts, _COMMENT.sub("", setups), *(text for (text,) in server.query(_STORED_SQL))]
    read = {name.lower() for text in texts for name in _READ.findall(text)}
    with contextlib.ExitStack() as held:
        session = server.upkeep_connection()
        held.callback(session.finish)
        for library in libraries:
            # The workload meets the same error if it needs this library.
            with contextlib.suppress(sql.SqlError):
                sql.query(session, "LOAD '{}'".format(library.replace("'", "''")))
        read.update(name for (name,) in sql.query(session, "SELECT lower(name) FROM pg_settings"))
        values = {
            name: sql.query(session, f"SELECT current_setting('{name}', true)")[0][0]
            for name in sorted(names & read)
        }
    # A misspelt name stays unused, and gets its warning.
    rejected = [line for line in rejected_values(server.log(log_size)) if _UNKNOWN_NAME not in line]
    if rejected:
        problem = "\n".join(["a library rejects a setting:", *rejected])
        raise RunError(problem, "correct or remove the setting")
    return values
