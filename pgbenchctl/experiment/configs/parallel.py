"""This module deals with the presets' limits on parallel query, where a user asks for workers.

The pg_config role lifts the default preset's limits for an arm's settings. It cannot see a script.
"""

import re
from collections.abc import Iterator, Mapping

from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.parsing.pgconf import Setting
from pgbenchctl.wording import listed

_POOL, _PER_QUERY = "max_parallel_workers", "max_parallel_workers_per_gather"
# For queries or upkeep to get workers from each of these settings, the listed ones must not be 0.
_NEEDS = {
    _POOL: [_PER_QUERY],
    _PER_QUERY: [_POOL],
    "max_parallel_maintenance_workers": [_POOL],
    "debug_parallel_query": [_POOL, _PER_QUERY],
    "force_parallel_mode": [_POOL, _PER_QUERY],
}
_OFF = ("0", "off", "false", "no", "default")
_SET = re.compile(
    r"(?:\bset\s+(?:local\s+|session\s+)?|\bset_config\s*\(\s*')"
    rf"({'|'.join(_NEEDS)})(?:\s*=|\s+to\b|'\s*,)\s*'?([:\w]+)",
    re.IGNORECASE,
)


def set_in_scripts(scripts: Mapping[str, str]) -> dict[str, Setting]:
    """Return the parallel settings that the scripts set. One that is ever turned on is on."""
    settings: dict[str, Setting] = {}
    for script, text in scripts.items():
        for name, value in _SET.findall(re.sub(r"--.*", "", text).lower()):
            if name not in settings or value not in _OFF:
                settings[name] = Setting(value, script)
    return settings


def _unmet_needs(asked: Mapping[str, Setting]) -> Iterator[tuple[str, list[str]]]:
    """Yield each setting that asks for workers, with those that it needs and nobody set."""
    for name, needs in _NEEDS.items():
        unmet = [need for need in needs if need not in asked]
        if unmet and name in asked and asked[name].value.lower() not in _OFF:
            yield name, unmet


def lifted_for_scripts(in_scripts: Mapping[str, Setting]) -> dict[str, Setting]:
    """Return the settings that the default preset needs for the scripts to get their workers."""
    for name, unmet in _unmet_needs(in_scripts):
        if _PER_QUERY in unmet:
            # This is PostgreSQL's own default.
            return {_PER_QUERY: Setting("2", f"preset default, for {in_scripts[name].origin}")}
    return {}


def void_under(preset: str, asked: Mapping[str, Setting]) -> Iterator[RunWarning]:
    """Warn of each setting that a published preset makes void."""
    for name, unmet in _unmet_needs(asked):
        void = "no query gets a worker" if name == _POOL else "no worker starts"
        yield RunWarning(
            WarningCode.OPTIONS_CONFLICT,
            f"The preset {preset} has {listed(f'{need} = 0' for need in unmet)}, as published, so "
            f"{void} in spite of {name} ({asked[name].origin}). Add "
            f"{' '.join(f'--set {need}=4' for need in unmet)}.",
        )
