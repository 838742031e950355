"""What a run directory keeps of its experiment: enough to report on it, and to repeat it."""

import re
import shlex
from typing import Any

import yaml

from pgbenchctl.experiment.pgconf import Setting
from pgbenchctl.experiment.resolve import Experiment

_STORED_OPTIONS = {
    *("suite", "tests", "rows", "tables", "clients", "rounds", "seed", "primary_key", "prepared"),
    *("seconds", "write_seconds", "transactions", "slice_ms", "engine", "schedule"),
    *("base", "within", "margin"),
}


def _values(settings: dict[str, Setting]) -> dict[str, str]:
    return {name: setting.value for name, setting in settings.items()}


def _without_empty(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value not in (None, "", [], {})}


def stored_files(experiment: Experiment, releases: dict[str, str]) -> dict[str, str]:
    """experiment.yml and the configs that it names. `releases` pins a server such as 17."""
    files: dict[str, str] = {}
    paths: dict[str, str] = {}
    for config in (arm.config for arm in experiment.arms):
        if not config.preset and config.label not in paths:
            path = "configs/" + re.sub(r"[^\w.+-]", "_", config.label, flags=re.ASCII)[-100:]
            paths[config.label] = f"{path}.{len(files)}" if path in files else path
            files[paths[config.label]] = config.stored_text()
    arms = [
        {
            "name": arm.name,
            "server": releases.get(arm.server, arm.server),
            "config": arm.config.preset or paths[arm.config.label],
            "set": _values(arm.own_settings),
            "initdb_args": shlex.join(arm.initdb_args),
        }
        for arm in experiment.arms
    ]
    # What all arms share stands once, where a flag can override it.
    common = {
        key: arms[0][key]
        for key in ("config", "initdb_args")
        if all(arm[key] == arms[0][key] for arm in arms)
    }
    arms = [{key: value for key, value in arm.items() if key not in common} for arm in arms]
    content = {
        "arms": list(map(_without_empty, arms)),
        **common,
        "set": _values(experiment.arms[0].shared_settings),
        **experiment.options.model_dump(include=_STORED_OPTIONS),
    }
    text = yaml.safe_dump(_without_empty(content), sort_keys=False, allow_unicode=True)
    return {"experiment.yml": "# Repeat with: pgbenchctl sweep -f experiment.yml\n" + text, **files}


def manifest(experiment: Experiment) -> dict[str, Any]:
    """The experiment's part of run.json."""
    suite = experiment.suite
    return {
        "options": experiment.options.model_dump(include=_STORED_OPTIONS),
        "data_bytes": suite.dataset.bytes,
        "arms": [
            {"id": arm_id, "name": arm.name, "server": arm.server, "config": arm.config_label}
            for arm_id, arm in zip(experiment.arm_ids, experiment.arms, strict=True)
        ],
        "groups": suite.groups,
        "tests": [
            {"name": test.name, "group": test.group, "unit": test.unit, "writes": test.writes}
            for test in sorted(suite.tests, key=lambda test: test.position)
        ],
        "notices": [{"code": code, "message": message} for code, message in experiment.notices],
    }
