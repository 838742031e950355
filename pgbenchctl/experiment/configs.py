"""Turns --config values into presets, or into the safe part of a user's file."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from pgbenchctl import ansible_files
from pgbenchctl.experiment.isolation import belongs_to_an_application, outward_kind
from pgbenchctl.experiment.pgconf import Setting, quote, read_conf
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.warning import RunWarning, WarningCode


@dataclass(frozen=True)
class Config:
    label: str
    preset: str | None = None
    settings: dict[str, Setting] = field(default_factory=dict)
    warnings: tuple[RunWarning, ...] = ()

    def stored_text(self) -> str:
        """What a run keeps of a file. Comments go too: old passwords live on in them."""
        lines = ["# Written by pgbenchctl: the settings that were used, includes resolved."]
        lines += [f"{name} = {quote(setting.value)}" for name, setting in self.settings.items()]
        return "\n".join(lines) + "\n"


@cache
def preset_names() -> tuple[str, ...]:
    role_variables = (ansible_files.ROOT / "roles/pg_config/vars/main.yml").read_bytes()
    return tuple(yaml.safe_load(role_variables)["__pg_config_presets"])


def load_config(path: Path, label: str, also_preloaded: str = "") -> Config:
    if not path.exists():
        raise InputError(
            f"unknown config {path}: it is neither a preset nor a file",
            f"the presets are {', '.join(preset_names())}",
        )
    conf = read_conf(path)
    libraries = [s.value for name, s in conf.settings.items() if name.endswith("preload_libraries")]
    preloaded = " ".join([*libraries, also_preloaded])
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
        warnings.append(
            RunWarning(
                WarningCode.CONFIG_EMPTY, f"{label} sets nothing, so initdb's defaults apply."
            )
        )
    if conf.missing_includes:
        message = f"Not found, so not included: {'; '.join(conf.missing_includes)}."
        warnings.append(RunWarning(WarningCode.INCLUDE_MISSING, message))
    return Config(label, None, kept, tuple(warnings))
