"""This module keeps a production config from reaching production, or leaking its credentials."""

import re
import shlex

from pgbenchctl.model.errors import InputError

# These settings would reach outside the bench cluster. Each key says how, in a warning's words.
_OUTWARD = {
    "commands": r".*[._]command",
    "paths": r"data_directory|(config|hba|ident|hosts|external_pid)_file|stats_temp_directory"
    r"|(default|temp)_tablespaces?|(dynamic_library|extension_control)_path",
    "network": r"listen_addresses|port|unix_socket_.*|bonjour.*",
    "SSL and authentication": r"ssl|ssl_.*|krb_.*|gss_.*|oauth_.*|db_user_namespace",
    "logging targets": r"log_(destination|directory|filename|file_mode|rotation_.*)"
    r"|log_truncate_on_rotation|logging_collector|syslog_.*|event_source",
    "archiving": r"archive_.*",
    "recovery": r"recovery_.*|standby_mode|(promote_)?trigger_file|default_transaction_read_only",
    "replication": r"primary_.*|synchronous_standby_names|synchronized_standby_slots"
    r"|sync_replication_slots",
    # All arms use the C locale, and the host may not have production's.
    "locale": r"lc_.*",
    "schemas": r"search_path",
}
# Extensions name their own settings, so those are judged by their words and values.
_EXTENSION_KIND = "extensions' paths, addresses and credentials"
_EXTENSION_NAME = re.compile(
    r"pass|pwd|secret|token|key|auth|cred|salt|conninfo|conn(ection)?_?str|dsn|host|endpoint"
    r"|[._](address|port|ur[il]|servers?|socket|dir(ectory)?|path|file(name)?|user(name)?)$"
)
_EXTENSION_VALUE = re.compile(
    r"^[/~]|\w://|\b(host|hostaddr|dbname|passfile)\s*=|[\w\]]:\d{2,5}\b|\d+(\.\d+){3}", re.I
)
_CREDENTIAL = re.compile(r"password\s*=|://[^/\s]*@", re.I)
_SWITCHES = ("on", "off", "true", "false")
# These only say where to read libraries, which one may well want for a patch's extension.
_ALLOWED_WHEN_ASKED = ("dynamic_library_path", "extension_control_path")
# These prefixes belong to well-known libraries that load when a query first needs them.
_ON_DEMAND = re.compile(
    r"plpgsql|plperl|pltclu?|plv8|plpgsql_check|pg_trgm|pg_bigm|isn|postgres_fdw|postgis"
    r"|hnsw|ivfflat|diskann|pgroonga"
)

_INITDB_FLAGS = ("--no-locale", "--data-checksums", "-k", "--no-data-checksums")
_INITDB_OPTIONS = re.compile(
    r"--(locale|locale-provider|icu-locale|icu-rules|builtin-locale|encoding|text-search-config"
    r"|lc-(collate|ctype|monetary|numeric|time)|wal-segsize)|-[ET]"
)


def outward_kind(name: str, value: str) -> str | None:
    """Return how the setting could reach outside the bench cluster, or None if it could not."""
    for kind, names in _OUTWARD.items():
        if re.fullmatch(names, name):
            return kind
    suspect = "." in name and (_EXTENSION_NAME.search(name) or _EXTENSION_VALUE.search(value))
    if _CREDENTIAL.search(value) or (suspect and value.lower() not in _SWITCHES):
        return _EXTENSION_KIND
    return None


def belongs_to_an_application(name: str, libraries: str) -> bool:
    """Return whether no library reads this dotted setting. Applications keep secrets in those."""
    prefix, dot, _ = name.partition(".")
    if not dot or _ON_DEMAND.fullmatch(prefix):
        return False
    return not re.search(rf"(\b|_){re.escape(prefix)}(\b|_)", libraries.lower())


def check_asked(name: str, value: str, origin: str) -> None:
    """Refuse an outward setting that was asked for by name. Dropping it would mislead."""
    kind = outward_kind(name, value)
    if kind and name not in _ALLOWED_WHEN_ASKED:
        raise InputError(
            f"{origin}: {name} cannot be set: bench servers are isolated ({kind})",
            "use --initdb-args to choose a locale" if kind == "locale" else "leave it out",
        )


def initdb_arguments(text: str) -> list[str]:
    """Split --initdb-args, and refuse any option that does more than shape the data.

    The others could write elsewhere, or open the server to other users.
    """
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--initdb-args: {str(error).lower()}") from None
    remaining = iter(words)
    for word in remaining:
        option, equals, _ = word.partition("=")
        if word in _INITDB_FLAGS:
            continue
        if not _INITDB_OPTIONS.fullmatch(option):
            raise InputError(
                f"--initdb-args: {option} is not allowed",
                "it takes initdb's options for locale, encoding, checksums and WAL segment size",
            )
        if not equals and next(remaining, None) is None:
            raise InputError(f"--initdb-args: {option} needs a value")
    return words
