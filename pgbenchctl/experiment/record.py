"""What a run directory keeps of its experiment: enough to report on it, and to repeat it."""

import base64
import re
import shlex
from dataclasses import asdict
from typing import Any

import yaml

from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.builds import Build, named_builds
from pgbenchctl.experiment.pgconf import Setting
from pgbenchctl.experiment.resolve import AnyTest, Experiment
from pgbenchctl.model.suite.scripts import ScriptSuite

_STORED_OPTIONS = {
    *("suite", "tests", "rows", "tables", "clients", "rounds", "seed", "primary_key", "prepared"),
    *("seconds", "write_seconds", "transactions", "slice_ms", "engine", "schedule"),
    *("base", "within", "margin", "relink", "scale", "max_tries", "sysbench"),
    *("churn_rows", "rate", "memory_limit", "precision", "budget"),
}


class _Files(dict[str, bytes]):
    def keep(self, folder: str, name: str, content: str | bytes) -> str:
        """Returns the path that it got."""
        raw = content.encode() if isinstance(content, str) else content
        safe = re.sub(r"[^\w.+-]|^\.", "_", name, flags=re.ASCII)[-100:]
        path = f"{folder}/{safe}"
        if self.get(path, raw) != raw:
            path = f"{path}.{len(self)}"
        self[path] = raw
        return path


def _values(settings: dict[str, Setting]) -> dict[str, str]:
    return {name: setting.value for name, setting in settings.items()}


def _without_empty(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value not in (None, "", [], {})}


def _stored_build(build: Build | None) -> str | dict[str, str] | None:
    if build and build.name in named_builds() and build == Build(build.name, build.name):
        return build.name
    return _without_empty(asdict(build)) if build else None


def _pinned(arm: Arm, compiled: dict[str, Any] | None, host: dict[str, Any]) -> tuple[str, bytes]:
    """The server, spelled so that it stays the same one, and the diff that it needs on top."""
    server = arm.server
    if server.kind == "release":
        return (compiled or host["servers"][server.location])["version"], b""
    source = compiled["source"] if compiled else {}
    diff = base64.b64decode(host["uncommitted"].get(str(server), ""))
    if not source.get("commit") or (source["uncommitted_changes"] and not diff):
        return str(server), b""
    return f"{server.location}@{source['commit']}", diff


def _stored_arm(
    experiment: Experiment, arm: Arm, host: dict[str, Any], files: _Files
) -> dict[str, Any]:
    server, diff = _pinned(arm, host["builds"].get(experiment.build_name(arm)), host)
    patches = [("uncommitted.patch", diff)] if diff else []
    patches += [(patch.file_name, patch.content) for patch in arm.patches]
    config = arm.config
    return {
        "name": arm.name,
        "server": server,
        "build": _stored_build(arm.build),
        "patches": [files.keep("patches", *patch) for patch in patches],
        "config": config.preset or files.keep("configs", config.label, config.stored_text()),
        "set": _values(arm.own_settings),
        "initdb_args": shlex.join(arm.initdb_args),
    }


def _stored_scripts(experiment: Experiment, files: _Files) -> dict[str, Any]:
    """Dumps and data may be huge or private, so they are only named."""
    if not isinstance(experiment.suite, ScriptSuite):
        return {}
    defined = dict(experiment.options.define)
    paths = [
        (each.input.kind, str(each.path.absolute()))
        if each.text is None
        else ("sql", files.keep("scripts", each.input.name, each.text))
        for each in experiment.inputs
    ]
    return {
        "script": [
            f"{files.keep('scripts', script.name, script.text)}@{script.weight}"
            for test in experiment.suite.tests
            for script in test.scripts
            if script.text is not None
        ],
        "setup": [path for kind, path in paths if kind != "data"],
        "data": [path for kind, path in paths if kind == "data"],
        "define": defined,
        # Even where we saw no :rows, an included file may use it.
        "rows": experiment.options.rows
        if "rows" in defined
        else int(experiment.suite.variables["rows"]),
    }


def stored_files(experiment: Experiment, host: dict[str, Any]) -> dict[str, bytes]:
    """experiment.yml and the files that it names. `host` tells what each server turned out as."""
    files = _Files()
    arms = [_stored_arm(experiment, arm, host, files) for arm in experiment.arms]
    # What all arms share stands once, where a flag can override it.
    common = {
        key: arms[0][key]
        for key in ("build", "config", "initdb_args")
        if all(arm[key] == arms[0][key] for arm in arms)
    }
    arms = [{key: value for key, value in arm.items() if key not in common} for arm in arms]
    content = {
        "arms": list(map(_without_empty, arms)),
        **common,
        "set": _values(experiment.arms[0].shared_settings),
        **experiment.options.model_dump(include=_STORED_OPTIONS),
        **_stored_scripts(experiment, files),
    }
    text = yaml.safe_dump(_without_empty(content), sort_keys=False, allow_unicode=True)
    hosts = " -i INVENTORY" * bool(experiment.inventories)
    text = f"# Repeat with: pgbenchctl sweep -f experiment.yml{hosts}\n{text}"
    return {"experiment.yml": text.encode(), **files}


def manifest(experiment: Experiment) -> dict[str, Any]:
    """The experiment's part of run.json."""
    suite = experiment.suite
    tests: list[AnyTest] = [*suite.tests]
    return {
        "options": experiment.options.model_dump(include=_STORED_OPTIONS),
        "work_dir": experiment.work_dir and str(experiment.work_dir),
        "data_bytes": suite.dataset.bytes,
        "arms": [
            {
                "id": arm_id,
                "name": arm.name,
                "server": str(arm.server),
                "config": arm.config_label,
                "build_name": arm.build_label,
            }
            for arm_id, arm in zip(experiment.arm_ids, experiment.arms, strict=True)
        ],
        "groups": suite.groups,
        "tests": [
            {"name": test.name, "group": test.group, "unit": test.unit, "writes": test.writes}
            for test in sorted(tests, key=lambda test: test.position)
        ],
        "notices": [{"code": code, "message": message} for code, message in experiment.notices],
    }
