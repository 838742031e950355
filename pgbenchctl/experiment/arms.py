"""This module multiplies servers, builds, patches, configs and varied settings into named arms."""

import itertools
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field, replace

from pgbenchctl.engines.spec import ResolvedSuite
from pgbenchctl.experiment.builds import DEFAULT_BUILD, Build, asked_builds
from pgbenchctl.experiment.configs import Config, load_configs, parallel, with_differences_marked
from pgbenchctl.experiment.extensions import Extension, asked_extensions, read_extension
from pgbenchctl.experiment.isolation import check_asked, initdb_arguments
from pgbenchctl.experiment.patches import Patch, read_series
from pgbenchctl.experiment.servers import Server, parse_server
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import SettingAlone
from pgbenchctl.model.options import ArmOptions, Assignments
from pgbenchctl.model.options.declaration import flag_of
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import own_scripts
from pgbenchctl.parsing.pgconf import Setting, values_of
from pgbenchctl.suites.setups.model import InputFile

MOST_ARMS = 64


@dataclass(frozen=True)
class Arm:
    """An Arm is one server with one build, series of patches and config."""

    name: str
    server: Server
    # This is None for a server that is installed or prebuilt.
    build: Build | None
    patches: tuple[Patch, ...]
    config: Config
    # These come from --set.
    shared_settings: dict[str, Setting]
    # These come from --vary, or from the arm's entry in the file.
    own_settings: dict[str, Setting]
    initdb_args: tuple[str, ...]
    # These run after the setups that all arms have.
    setups: tuple[InputFile, ...]
    extension: Extension | None
    # The host then changes one setting, which `settings` does not show.
    alone: SettingAlone | None = field(default=None, kw_only=True)

    @property
    def settings(self) -> dict[str, Setting]:
        return self.config.settings | self.shared_settings | self.own_settings

    @property
    def config_label(self) -> str:
        label = " ".join([self.config.label, *_spelled(self.own_settings)])
        return f"{label} with {self.name}" if self.alone else label

    @property
    def build_label(self) -> str:
        return self.build.name if self.build else "prebuilt"

    @property
    def patch_label(self) -> str:
        return "+".join(patch.label for patch in self.patches)

    @property
    def setup_label(self) -> str:
        return "+".join(setup.input.name for setup in self.setups)

    @property
    def extension_label(self) -> str:
        return self.extension.label if self.extension else ""

    @property
    def binary(self) -> tuple[Server, Build | None, tuple[Patch, ...]]:
        return self.server, self.build, self.patches

    def same_as(self, other: "Arm") -> bool:
        """Return whether the two arms differ in nothing that could change their speed."""

        def identity(arm: Arm) -> object:
            settings = values_of(arm.settings)
            code = arm.binary, arm.extension
            return code, arm.config.preset, settings, arm.initdb_args, arm.setups, arm.alone

        return identity(self) == identity(other)


def differ_in_source(arm: Arm, base: Arm) -> bool:
    """Tell if the arm is compiled from other source than its base has."""
    if (arm.server, arm.patches) == (base.server, base.patches):
        return arm.extension != base.extension
    return bool(arm.build)


def _spelled(settings: dict[str, Setting]) -> list[str]:
    return [f"{name}={' '.join(setting.value.split())}" for name, setting in settings.items()]


def _builds(
    request: Request, entry: ArmOptions, server: Server, patched: bool
) -> list[Build | None]:
    """Return a server's builds. If any arm patches it, all must be compiled to be comparable."""
    builds = asked_builds(request, entry.build)
    if server.kind == "prefix" and (builds or patched):
        raise InputError(
            f"{entry.server} is an installed server, so it cannot be built or patched",
            "give its source; or use `arms` in an experiment file to build only some arms",
        )
    compiled = patched or server.kind not in ("release", "prefix")
    return [*builds] or [DEFAULT_BUILD if compiled else None]


def _settings(request: Request, pairs: Assignments, *key: str | int) -> dict[str, Setting]:
    settings = {name: Setting(value, request.origin(*key, name)) for name, value in pairs}
    for name, setting in settings.items():
        check_asked(name, setting.value, setting.origin)
    return settings


def _variations(request: Request) -> list[dict[str, Setting]]:
    """Return each combination of the values of --vary, stopping once there are too many."""
    alternatives: dict[str, Assignments] = {}
    for name, value in request.options.vary:
        alternatives.setdefault(name, []).append((name, value))
    combinations = itertools.islice(itertools.product(*alternatives.values()), MOST_ARMS + 1)
    return [_settings(request, list(pairs), "vary") for pairs in combinations]


def unused_name(stem: str, taken: Container[str]) -> str:
    candidates = itertools.chain([stem], (f"{stem}#{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _named(arms: list[Arm], servers: list[str]) -> list[Arm]:
    """Name each arm that has no name yet by what sets it apart from the others."""
    parts = [
        {
            "server": server,
            "build": arm.build_label,
            "patches": arm.patch_label,
            "extension": arm.extension_label,
            "config": arm.config.label,
            "settings": " ".join(_spelled(arm.own_settings)),
            "initdb": " ".join(arm.initdb_args),
            "setup": arm.setup_label,
        }
        for arm, server in zip(arms, servers, strict=True)
    ]
    varying = [key for key in parts[0] if len({part[key] for part in parts}) > 1]
    built_servers = {(arm.server, arm.build_label) for arm in arms}
    if "build" in varying and len(built_servers) == len({arm.server for arm in arms}):
        # Each server has only one build, so its name is enough.
        varying.remove("build")
    named: dict[str, Arm] = {}
    for arm, part in zip(arms, parts, strict=True):
        stem = arm.name or " ".join(part[key] for key in varying if part[key]) or part["server"]
        name = unused_name(stem, named)
        named[name] = replace(arm, name=name)
    return list(named.values())


def _check_not_overruled(request: Request, entry: ArmOptions, index: int) -> None:
    """Refuse a flag that sets what the arm sets, since either value might be the one meant."""
    options = request.options
    clashes = [
        flag_of(key)
        for key in ("build", "config", "extension", "initdb_args")
        if getattr(entry, key) is not None and request.is_flag(key)
    ]
    for name, _ in entry.set:
        if name in dict(options.vary):
            clashes.append(f"vary {name}")
        elif request.is_flag("set", name) and name in dict(options.set):
            clashes.append(f"--set {name}")
    if clashes:
        raise InputError(
            f"{request.origin('arms', index)}: this arm has its own value for {clashes[0]}",
            "change the arm in the file, or give servers on the command line to replace the arms",
        )


def _settled_configs(arms: list[Arm], scripts: dict[str, str]) -> list[Arm]:
    """Return the arms with what their configs need to say about each other, and to the scripts."""
    in_scripts = parallel.set_in_scripts(scripts)
    configs = with_differences_marked([arm.config for arm in arms], arms[0].shared_settings)
    settled = []
    for arm, config in zip(arms, configs, strict=True):
        settings, warnings = config.settings, config.warnings
        if config.preset == "default":
            settings = settings | parallel.lifted_for_scripts(in_scripts)
        elif config.preset:
            warnings += tuple(parallel.void_under(config.preset, arm.settings | in_scripts))
        settled.append(replace(arm, config=replace(config, settings=settings, warnings=warnings)))
    return settled


def expand_arms(request: Request, workload: ResolvedSuite | None = None) -> list[Arm]:
    """Return the arms that a request asks for. The first is the base, unless --base names one."""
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

    scripts = own_scripts(workload.suite) if workload else {}
    setups = (
        [file.text for file in workload.inputs if file.text and not file.private]
        if workload
        else []
    )
    sql = "\n".join([*scripts.values(), *setups])
    configs = load_configs(request, sql)
    common_extensions = asked_extensions(request, sql)
    common = [configs[text, "config"] for text in options.config or ["default"]]
    shared = _settings(request, options.set, "set")
    variations = _variations(request)
    series = read_series([request.path(text, "patch") for text in options.patch])
    # --patch makes an arm without patches, then one with the first, and so on.
    steps = [series[:count] for count in range(len(series) + 1)]
    parsed = [parse_server(request, entry.server, key) for entry in entries]
    patched = {server for server, entry in zip(parsed, entries, strict=True) if entry.patches}
    arms, servers = [], []
    for index, (entry, server) in enumerate(zip(entries, parsed, strict=True)):
        _check_not_overruled(request, entry, index)
        own = _settings(request, entry.set, "arms", index, "set")
        initdb_text = options.initdb_args if entry.initdb_args is None else entry.initdb_args
        initdb_args = tuple(initdb_arguments(initdb_text))
        builds = _builds(request, entry, server, bool(options.patch) or server in patched)
        own_patches = read_series([request.path(text, "arms") for text in entry.patches])
        own_setups = workload.arm_setups.get(index, ()) if workload else ()
        choices = [configs[entry.config, "arms"]] if entry.config else common
        extensions = common_extensions
        if entry.extension:
            extensions = [read_extension(request, entry.extension, "arms", sql)]
        combinations = itertools.product(builds, steps, extensions, choices, variations)
        for build, step, extension, config, varied in combinations:
            details = [build.name] if build and len(builds) > 1 else []
            if step:
                details.append("+".join(patch.label for patch in step))
            if extension and len(extensions) > 1:
                details.append(extension.label)
            if len(choices) > 1:
                details.append(config.label)
            name = " ".join([entry.name, *details, *_spelled(varied)]) if entry.name else ""
            patches = (*own_patches, *step)
            arms.append(
                Arm(
                    name,
                    server,
                    build,
                    patches,
                    config,
                    shared,
                    own | varied,
                    initdb_args,
                    own_setups,
                    extension,
                )
            )
            servers.append(entry.server)
            if len(arms) > MOST_ARMS:
                problem = f"that makes more than {MOST_ARMS} arms"
                raise InputError(problem, "vary fewer things at once")
    return _named(_settled_configs(arms, scripts), servers)
