"""This module reads a user's config in whichever form it was saved."""

from pathlib import Path

from pgbenchctl.experiment.configs.alter_system import is_sql, read_statements
from pgbenchctl.experiment.configs.tables import read_table
from pgbenchctl.parsing.pgconf import ConfFile
from pgbenchctl.textfile import read_text

AUTO_CONF = "postgresql.auto.conf"
# A config that a run has stored starts with this line.
STORED_HEADER = "# Written by pgbenchctl: the settings that were used, includes resolved."


def read_config(path: Path) -> ConfFile:
    conf, text = ConfFile(), read_text(path)
    conf.count(path, text)
    exported = read_statements(text, path) if is_sql(text) else read_table(text, path)
    if exported is not None:
        conf.settings = exported
        return conf
    conf.add(path, text)
    beside = path.parent / AUTO_CONF
    if path.name != AUTO_CONF and beside.is_file() and not text.startswith(STORED_HEADER):
        conf.add_file(beside)
    return conf
