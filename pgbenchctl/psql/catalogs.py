"""This module knows the server's own tables and views by their names."""

import re

# Each has one of these words after pg_. A user's table may well start with pg_ too.
_FIRST_WORDS = """
    aggregate aios am amop amproc attrdef attribute auth authid available backend buffercache cast
    class collation config constraint conversion cursors database db default depend description
    enum event extension file foreign group hba ident index indexes inherits init language
    largeobject locks matviews namespace opclass operator opfamily parameter partitioned pltemplate
    policies policy prepared proc publication range replication rewrite roles rules seclabel
    seclabels sequence sequences settings shadow shdepend shdescription shmem shseclabel stat statio
    statistic stats subscription tables tablespace timezone transform trigger ts type user views
    wait
"""
# This is a pattern for the name of such a table or view, without its schema.
CATALOG = rf"pg_(?:{'|'.join(_FIRST_WORDS.split())})(?:_\w+)?"


def creates_extension(sql: str, name: str) -> bool:
    pattern = rf"\bcreate\s+extension\s+(if\s+not\s+exists\s+)?\"?{re.escape(name)}(?![\w-])"
    return bool(re.search(pattern, sql, re.IGNORECASE))
