"""This module turns the values of --config into presets, or into the safe part of a user's file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.isolation import belongs_to_an_application, outward_kind
from pgbenchctl.experiment.pgconf import Setting, quote, read_conf, values_of
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import Assignments
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.warning import RunWarning, WarningCode


@dataclass(frozen=True)
class Config:
    label: str
    preset: str | None = None
    settings: dict[str, Setting] = field(default_factory=dict)
    warnings: tuple[RunWarning, ...] = ()

    def stored_text(self) -> str:
        """Return what a run keeps of a file. It has no comments, where old passwords live on."""
        lines = ["# Written by pgbenchctl: the settings that were used, includes resolved."]
        lines += [f"{name} = {quote(setting.value)}" for name, setting in self.settings.items()]
        return "\n".join(lines) + "\n"


def _preloaded_libraries(settings: Assignments) -> str:
    return " ".join(value for name, value in settings if name.endswith("preload_libraries"))


def load_config(path: Path, label: str, also_preloaded: str = "") -> Config:
    """Read a postgresql.conf, and drop the settings that a bench server must not have."""
    if not path.exists():
        raise InputError(
            f"unknown config {path}: it is neither a preset nor a file",
            f"the presets are {', '.join(preset_names('pg_config'))}",
        )
    conf = read_conf(path)
    preloaded = f"{_preloaded_libraries(list(values_of(conf.settings).items()))} {also_preloaded}"
    kept = {}
    dropped: dict[str, list[str]] = {}
    for name, setting in conf.settings.items():
        if kind := outward_kind(name, setting.value):
            dropped.setdefault(kind, []).append(name)
        elif belongs_to_an_application(name, preloaded):
            dropped.setdefault("read by no preloaded library", []).append(name)
        else:
            kept[name] = setting
    warnings = []
    if dropped:
        listed = "; ".join(f"{', '.join(names)} ({kind})" for kind, names in dropped.items())
        message = f"Neutralised in {label}, to keep the bench servers isolated: {listed}."
        warnings.append(RunWarning(WarningCode.SETTINGS_NEUTRALISED, message))
    if not conf.settings:
        message = f"{label} sets nothing, so initdb's defaults apply."
        warnings.append(RunWarning(WarningCode.CONFIG_EMPTY, message))
    if conf.missing_includes:
        message = f"Not found, so not included: {'; '.join(conf.missing_includes)}."
        warnings.append(RunWarning(WarningCode.INCLUDE_MISSING, message))
    return Config(label, settings=kept, warnings=tuple(warnings))


def load_configs(request: Request) -> dict[tuple[str, str], Config]:
    """Return every config of the request, by the text that names it and the key it is under."""
    options, presets = request.options, preset_names("pg_config")
    named = [(text, "config") for text in options.config or ["default"]]
    named += [(arm.config, "arms") for arm in options.arms if arm.config]
    paths = {
        (text, key): request.path(text, key) for text, key in named if text.lower() not in presets
    }
    name_uses = Counter(path.name for path in set(paths.values())) + Counter(presets)
    arm_settings = [pair for arm in options.arms for pair in arm.set]
    preloaded = _preloaded_libraries(options.set + options.vary + arm_settings)
    configs = {}
    for text, key in named:
        if path := paths.get((text, key)):
            label = path.name if name_uses[path.name] == 1 else str(path.absolute())
            configs[text, key] = load_config(path, label, preloaded)
        else:
            configs[text, key] = Config(text.lower(), preset=text.lower())
    return configs
