"""A run directory keeps enough of its experiment to report on it, and to repeat it."""

import base64
import re
import secrets
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime

import yaml

from pgbenchctl import __version__
from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.experiment.builds import Build
from pgbenchctl.experiment.resolve import Experiment
from pgbenchctl.model.codec import decode, encode
from pgbenchctl.model.manifest import Manifest, TestInfo
from pgbenchctl.model.options import RunOptions
from pgbenchctl.model.options.request import (
    EXPERIMENT_FILE,
    PRESET_SIZES,
    SIZED_SETTINGS,
    STORED_FILE_HEADER,
)
from pgbenchctl.model.plan import InstalledBuild, PreparedHost
from pgbenchctl.model.suite.base import Suite
from pgbenchctl.parsing.pgconf import values_of


class _Files(dict[str, bytes]):
    """_Files holds contents by their paths in the run directory."""

    def store(self, folder: str, name: str, content: str | bytes) -> str:
        """Add a file under a safe name that no other content has, and return its path."""
        content = content.encode() if isinstance(content, str) else content
        safe_name = re.sub(r"[^\w.+-]|^\.", "_", name, flags=re.ASCII)[-100:]
        path = f"{folder}/{safe_name}"
        if self.get(path, content) != content:
            path = f"{path}.{len(self)}"
        self[path] = content
        return path


def _run_options(experiment: Experiment) -> RunOptions:
    # Decoding keeps only the options that RunOptions declares.
    return decode(RunOptions, encode(experiment.options))


def _without_empty(mapping: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in mapping.items() if value not in (None, "", [], {})}


def _stored_build(build: Build) -> str | dict[str, object]:
    if build.name in preset_names("pg_build") and build == Build(build.name, preset=build.name):
        return build.name
    return _without_empty(asdict(build))


def _pinned_server(
    arm: Arm, compiled: InstalledBuild | None, host: PreparedHost, uncommitted: dict[str, str]
) -> tuple[str, bytes]:
    """Return a spelling of the server that stays the same one, and the diff it needs on top."""
    server = arm.server
    if server.kind == "release":
        return (compiled or host.servers[server.location]).version, b""
    source = compiled.source if compiled else None
    diff = base64.b64decode(uncommitted.get(str(server), ""))
    if not source or not source.commit or (source.uncommitted_changes and not diff):
        return str(server), b""
    return f"{server.location}@{source.commit}", diff


def _stored_arm(arm: Arm, server: str, diff: bytes, files: _Files) -> dict[str, object]:
    patches = [files.store("patches", "uncommitted.patch", diff)] if diff else []
    patches += [files.store("patches", patch.file_name, patch.content) for patch in arm.patches]
    config, extension = arm.config, arm.extension
    return {
        "name": arm.name,
        "server": server,
        "build": _stored_build(arm.build) if arm.build else None,
        "patches": patches,
        "extension": extension
        and files.store("extensions", f"{extension.label}.tar.gz", extension.archive),
        "config": config.preset or files.store("configs", config.label, config.stored_text()),
        "set": values_of(arm.own_settings),
        "initdb_args": shlex.join(arm.initdb_args),
        "setup": [setup.stored(files.store) for setup in arm.setups],
    }


def _preset_sizes(arms: list[Arm], hosts: list[PreparedHost]) -> dict[str, dict[str, str]]:
    """Return by preset the sizes that it had, but for those that differed between the hosts."""
    found: dict[tuple[str, str], set[str]] = {}
    for host in hosts:
        for arm, config in zip(arms, host.configs, strict=True):
            overridden = arm.shared_settings | arm.own_settings
            for line in config.settings:
                if (
                    arm.config.preset
                    and not arm.alone
                    and line.name in SIZED_SETTINGS - overridden.keys()
                ):
                    found.setdefault((arm.config.preset, line.name), set()).add(line.value)
    sizes: dict[str, dict[str, str]] = {}
    for (preset, name), values in found.items():
        if len(values) == 1:
            sizes.setdefault(preset, {})[name] = values.pop()
    return sizes


def stored_files(
    experiment: Experiment,
    host: PreparedHost,
    uncommitted: dict[str, str],
    other_hosts: Sequence[PreparedHost] = (),
) -> dict[str, bytes]:
    """Return experiment.yml and the files that it names, by their paths.

    The host says what each server turned out to be. `uncommitted` has each source tree's diff,
    in base64.
    """
    files, arms = _Files(), []
    # A repeat adds the arms of --each-setting anew.
    for arm in (own for own in experiment.arms if not own.alone):
        compiled = host.builds.get(experiment.build_name(arm))
        server, diff = _pinned_server(arm, compiled, host, uncommitted)
        arms.append(_stored_arm(arm, server, diff, files))
    # What all arms share is written once, where a flag can override it.
    common = {
        key: arms[0][key]
        for key in ("build", "config", "initdb_args")
        if all(arm[key] == arms[0][key] for arm in arms)
    }
    content = {
        "arms": [_without_empty(arm | dict.fromkeys(common)) for arm in arms],
        **common,
        "set": values_of(experiment.arms[0].shared_settings),
        PRESET_SIZES: _preset_sizes(experiment.arms, [host, *other_hosts]),
        **encode(_run_options(experiment)),
        # A stored number would count as asked for, however few the tests are.
        "screen": experiment.options.screen if experiment.asked_to_screen else None,
        **experiment.spec.stored_keys(experiment, files.store),
    }
    text = yaml.safe_dump(_without_empty(content), sort_keys=False, allow_unicode=True)
    hosts = " -i INVENTORY" if experiment.inventories else ""
    if content[PRESET_SIZES]:
        text = f"# Without {PRESET_SIZES}, the presets are fitted to the host anew.\n{text}"
    text = f"{STORED_FILE_HEADER}{hosts}\n{text}"
    return {EXPERIMENT_FILE: text.encode(), **files}


def test_infos(suite: Suite) -> list[TestInfo]:
    """Return the suite's tests in the order of the report."""
    return [
        TestInfo(
            test.name,
            test.group,
            test.unit,
            test.writes,
            test.point or None,
            test.weight,
            test.rate,
        )
        for test in sorted(suite.tests, key=lambda test: test.position)
    ]


def manifest(experiment: Experiment) -> Manifest:
    """Return the manifest of a run that starts now, with a new id."""
    now = datetime.now(UTC)
    suite: Suite = experiment.suite
    run = Manifest(
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}",
        created=now.isoformat(timespec="seconds"),
        release=__version__,
        invocation=experiment.invocation,
        options=_run_options(experiment),
        work_dir=str(experiment.work_dir) if experiment.work_dir else None,
        data_bytes=suite.dataset.bytes,
        arms=experiment.arm_labels,
        groups=suite.groups,
        tests=test_infos(suite),
        warnings=experiment.warnings,
        fail_below=experiment.options.fail_below,
    )
    if experiment.explain:
        run.command = "explain"
    elif experiment.calibrating:
        run.command = "calibrate"
    return run
