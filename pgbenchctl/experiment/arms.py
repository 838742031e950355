"""Expands servers x configs x varied settings into named arms."""

import itertools
import os
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from pgbenchctl.errors import InputError
from pgbenchctl.experiment.configs import Config, load_config, preset_names
from pgbenchctl.experiment.isolation import check_asked, initdb_arguments
from pgbenchctl.experiment.options import ArmOptions
from pgbenchctl.experiment.pgconf import Setting
from pgbenchctl.experiment.sources import Request

_RELEASE = re.compile(r"\d+(\.\d+)*((alpha|beta|rc)\d+|devel)?")
_MOST_ARMS = 64


@dataclass(frozen=True)
class Arm:
    name: str
    # A release, or the absolute path of a prefix.
    server: str
    config: Config
    # From --set, and then this arm's own: from --vary, or its entry in the file.
    shared_settings: dict[str, Setting]
    own_settings: dict[str, Setting]
    initdb_args: tuple[str, ...]

    @property
    def settings(self) -> dict[str, Setting]:
        return self.config.settings | self.shared_settings | self.own_settings

    @property
    def config_label(self) -> str:
        return " ".join([self.config.label, *_spelled(self.own_settings)])

    def same_as(self, other: "Arm") -> bool:
        def identity(arm: Arm) -> object:
            values = {name: setting.value for name, setting in arm.settings.items()}
            return arm.server, arm.config.preset, values, arm.initdb_args

        return identity(self) == identity(other)


def _spelled(settings: dict[str, Setting]) -> list[str]:
    return [f"{name}={' '.join(each.value.split())}" for name, each in settings.items()]


def _server(request: Request, text: str, key: str) -> str:
    if _RELEASE.fullmatch(text):
        return text
    path = request.path(text, key)
    if ("@" in text and not path.exists()) or path.is_file() or (path / "configure").exists():
        raise InputError(
            f"{text} is not an installed server, and pgbenchctl cannot compile one yet",
            "build and install it, and give its prefix: the directory that has bin/postgres",
        )
    if not path.is_dir():
        raise InputError(
            f"unknown server {text}: it is neither a release number nor a directory",
            "give a release such as 17.10, a major version such as 17, or an installed prefix",
        )
    return os.path.abspath(path)  # noqa: PTH100 - resolve() would follow a link such as pgsql


def _settings(
    request: Request, pairs: list[tuple[str, str]], *key: str | int
) -> dict[str, Setting]:
    settings = {name: Setting(value, request.origin(*key, name)) for name, value in pairs}
    for name, setting in settings.items():
        check_asked(name, setting.value, setting.origin)
    return settings


def _variations(request: Request) -> list[dict[str, Setting]]:
    alternatives: dict[str, list[tuple[str, str]]] = {}
    for name, value in request.options.vary:
        alternatives.setdefault(name, []).append((name, value))
    combinations = itertools.islice(itertools.product(*alternatives.values()), _MOST_ARMS + 1)
    return [_settings(request, list(pairs), "vary") for pairs in combinations]


def _configs(request: Request) -> dict[tuple[str, str], Config]:
    """By the text that names a config and the key that it stands under."""
    options = request.options
    named = [(text, "config") for text in options.config or ["default"]]
    named += [(arm.config, "arms") for arm in options.arms if arm.config]
    paths = {each: request.path(*each) for each in named if each[0].lower() not in preset_names()}
    taken = Counter(path.name for path in set(paths.values())) + Counter(preset_names())

    def label(path: Path) -> str:
        return path.name if taken[path.name] == 1 else str(path.absolute())

    pairs = [*options.set, *options.vary, *(pair for arm in options.arms for pair in arm.set)]
    preloaded = " ".join(value for name, value in pairs if name.endswith("preload_libraries"))
    loaded = {path: load_config(path, label(path), preloaded) for path in paths.values()}
    return {
        each: loaded[paths[each]] if each in paths else Config(each[0].lower(), each[0].lower())
        for each in named
    }


def _named(arms: list[Arm], servers: list[str]) -> list[Arm]:
    """An arm's name is what sets it apart from the others."""
    parts = [
        {
            "server": server,
            "config": arm.config.label,
            "settings": " ".join(_spelled(arm.own_settings)),
            "initdb": " ".join(arm.initdb_args),
        }
        for arm, server in zip(arms, servers, strict=True)
    ]
    varying = [key for key in parts[0] if len({each[key] for each in parts}) > 1]
    named: list[Arm] = []
    for arm, part in zip(arms, parts, strict=True):
        stem = arm.name or " ".join(part[key] for key in varying if part[key]) or part["server"]
        candidates = itertools.chain([stem], (f"{stem}#{n}" for n in itertools.count(2)))
        name = next(each for each in candidates if all(each != other.name for other in named))
        named.append(replace(arm, name=name))
    return named


def _check_not_overruled(request: Request, entry: ArmOptions, index: int) -> None:
    """Either outcome of such a clash would quietly compare something that was not meant."""
    options = request.options
    clashes = [
        f"--{key.replace('_', '-')}"
        for key in ("config", "initdb_args")
        if getattr(entry, key) is not None and request.origin(key).startswith("--")
    ]
    for name, _ in entry.set:
        if name in dict(options.vary):
            clashes.append(f"vary {name}")
        elif request.origin("set", name) == "--set" and name in dict(options.set):
            clashes.append(f"--set {name}")
    if clashes:
        raise InputError(
            f"{request.origin('arms', index)}: this arm has its own value for {clashes[0]}",
            "change the arm in the file, or give servers on the command line to replace the arms",
        )


def expand_arms(request: Request) -> list[Arm]:
    options = request.options
    if options.servers and options.arms:
        raise InputError(f"{request.origin('arms')}: give servers or arms, not both")
    if not options.servers and not options.arms:
        raise InputError("no server was given", "try: pgbenchctl sweep 17.10 18.4")
    key = "arms" if options.arms else "servers"
    entries = options.arms or [ArmOptions(server=server) for server in options.servers]
    for name, count in Counter(entry.name for entry in entries if entry.name).items():
        if count > 1:
            raise InputError(f"{request.origin('arms')}: {count} arms are named {name}")

    configs = _configs(request)
    common = [configs[text, "config"] for text in options.config or ["default"]]
    shared = _settings(request, options.set, "set")
    variations = _variations(request)
    arms, servers = [], []
    for index, entry in enumerate(entries):
        _check_not_overruled(request, entry, index)
        server = _server(request, entry.server, key)
        own = _settings(request, entry.set, "arms", index, "set")
        initdb_args = initdb_arguments(
            options.initdb_args if entry.initdb_args is None else entry.initdb_args
        )
        choices = [configs[entry.config, "arms"]] if entry.config else common
        for config, varied in itertools.product(choices, variations):
            details = [config.label] * (len(choices) > 1) + _spelled(varied)
            name = " ".join([entry.name, *details]) if entry.name else ""
            arms.append(Arm(name, server, config, shared, own | varied, tuple(initdb_args)))
            servers.append(entry.server)
    if len(arms) > _MOST_ARMS:
        raise InputError(f"that makes more than {_MOST_ARMS} arms", "vary fewer things at once")
    return _named(arms, servers)
