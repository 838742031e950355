"""Expands servers x builds x patches x configs x varied settings into named arms."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from pgbenchctl.experiment.builds import DEFAULT_BUILD, Build, asked_builds
from pgbenchctl.experiment.configs import Config, load_config, preset_names
from pgbenchctl.experiment.isolation import check_asked, initdb_arguments
from pgbenchctl.experiment.patches import Patch, read_series
from pgbenchctl.experiment.pgconf import Setting
from pgbenchctl.experiment.servers import Server, parse_server
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ArmOptions
from pgbenchctl.model.options.request import Request

_MOST_ARMS = 64


@dataclass(frozen=True)
class Arm:
    name: str
    server: Server
    # None for a server that is installed or prebuilt.
    build: Build | None
    patches: tuple[Patch, ...]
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

    @property
    def build_label(self) -> str:
        return self.build.name if self.build else "prebuilt"

    @property
    def patch_label(self) -> str:
        return "+".join(patch.label for patch in self.patches)

    @property
    def binary(self) -> tuple[Server, Build | None, tuple[Patch, ...]]:
        return self.server, self.build, self.patches

    def same_as(self, other: "Arm") -> bool:
        def identity(arm: Arm) -> object:
            values = {name: setting.value for name, setting in arm.settings.items()}
            return arm.binary, arm.config.preset, values, arm.initdb_args

        return identity(self) == identity(other)


def _spelled(settings: dict[str, Setting]) -> list[str]:
    return [f"{name}={' '.join(each.value.split())}" for name, each in settings.items()]


def _builds(
    request: Request, entry: ArmOptions, server: Server, patched: bool
) -> list[Build | None]:
    """`patched`: some arm patches this server, so its base must be compiled the same way."""
    builds = asked_builds(request, entry.build)
    if server.kind == "prefix" and (builds or patched):
        raise InputError(
            f"{entry.server} is an installed server, so it cannot be built or patched",
            "give its source; or use `arms` in an experiment file to build only some arms",
        )
    compiled = patched or server.kind not in ("release", "prefix")
    return [*builds] or [DEFAULT_BUILD if compiled else None]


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
            "build": arm.build_label,
            "patches": arm.patch_label,
            "config": arm.config.label,
            "settings": " ".join(_spelled(arm.own_settings)),
            "initdb": " ".join(arm.initdb_args),
        }
        for arm, server in zip(arms, servers, strict=True)
    ]
    varying = [key for key in parts[0] if len({each[key] for each in parts}) > 1]
    if "build" in varying and len({(arm.server, arm.build_label) for arm in arms}) == len(
        {arm.server for arm in arms}
    ):
        # The server already tells the build.
        varying.remove("build")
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
        for key in ("build", "config", "initdb_args")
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
    series = [request.path(text, "patch") for text in options.patch]
    parsed = [parse_server(request, entry.server, key) for entry in entries]
    patched = {server for server, entry in zip(parsed, entries, strict=True) if entry.patches}
    arms, servers = [], []
    for index, (entry, server) in enumerate(zip(entries, parsed, strict=True)):
        _check_not_overruled(request, entry, index)
        own = _settings(request, entry.set, "arms", index, "set")
        initdb_args = initdb_arguments(
            options.initdb_args if entry.initdb_args is None else entry.initdb_args
        )
        builds = _builds(request, entry, server, bool(series) or server in patched)
        fixed = read_series([request.path(text, "arms") for text in entry.patches])
        added = read_series(series)
        steps = [added[:count] for count in range(len(added) + 1)]
        choices = [configs[entry.config, "arms"]] if entry.config else common
        for build, step, config, varied in itertools.product(builds, steps, choices, variations):
            details = [build.name] if build and len(builds) > 1 else []
            details += ["+".join(patch.label for patch in step)] * bool(step)
            details += [config.label] * (len(choices) > 1) + _spelled(varied)
            name = " ".join([entry.name, *details]) if entry.name else ""
            patches = (*fixed, *step)
            arms.append(
                Arm(name, server, build, patches, config, shared, own | varied, tuple(initdb_args))
            )
            servers.append(entry.server)
    if len(arms) > _MOST_ARMS:
        raise InputError(f"that makes more than {_MOST_ARMS} arms", "vary fewer things at once")
    return _named(arms, servers)
