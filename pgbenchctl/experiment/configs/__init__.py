"""This package turns each value of --config into a preset, or into the safe part of a file."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.configs.files import AUTO_CONF, STORED_HEADER, read_config
from pgbenchctl.experiment.isolation import belongs_to_an_application, outward_kind
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import Assignments
from pgbenchctl.model.options.request import PRESET_SIZES, Request
from pgbenchctl.model.plan import LEFT_OUT
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.parsing.pgconf import ConfFile, Setting, quote, values_of
from pgbenchctl.wording import listed

# A server shows these, but they follow from its build, its initdb or its other settings.
_READ_ONLY = re.compile(
    r"(wal_)?(block|segment)_size|data_(checksums|directory_mode)|debug_(assertions|exec_backend)"
    r"|effective_wal_level|huge_pages_status|in_hot_standby|integer_datetimes|is_superuser"
    r"|max_(function_args|identifier_length|index_keys)|num_os_semaphores"
    r"|server_(encoding|version|version_num)|shared_memory_size(_in_huge_pages)?"
)
_LOADED_BY_SQL = re.compile(
    r"""\b(?:load\s+'|create\s+extension\s+(?:if\s+not\s+exists\s+)?"?)([\w$/.-]+)"""
)


@dataclass(frozen=True)
class Config:
    label: str
    preset: str | None = None
    # With a preset, these replace some of its values.
    settings: dict[str, Setting] = field(default_factory=dict)
    warnings: tuple[RunWarning, ...] = ()
    # These values of the file may be secrets. They are compared, but never stored or shown.
    left_out: dict[str, str] = field(default_factory=dict, repr=False)

    def stored_text(self) -> str:
        """Return what a run keeps of a file. It has no comments, where old passwords live on."""
        lines = [f"{name} = {quote(setting.value)}" for name, setting in self.settings.items()]
        return "\n".join([STORED_HEADER, *lines]) + "\n"


def _preloaded_libraries(settings: Assignments) -> str:
    return " ".join(value for name, value in settings if name.endswith("preload_libraries"))


def _why_left_out(name: str, value: str, libraries: str, words_in_sql: set[str]) -> str | None:
    if name == LEFT_OUT:
        return None
    if _READ_ONLY.fullmatch(name):
        return "read-only"
    if kind := outward_kind(name, value):
        return kind
    if belongs_to_an_application(name, libraries) and name not in words_in_sql:
        return "read by no known library, script or setup; --set takes such settings"
    return None


def _reading_warnings(conf: ConfFile, label: str) -> Iterator[RunWarning]:
    if not conf.settings:
        message = f"{label} sets nothing, so initdb's defaults apply."
        yield RunWarning(WarningCode.CONFIG_EMPTY, message)
    if conf.missing_includes:
        message = f"Not found, so not included: {'; '.join(conf.missing_includes)}."
        yield RunWarning(WarningCode.INCLUDE_MISSING, message)
    if conf.files[1:] and conf.files[-1].name == AUTO_CONF:
        origin = f"{conf.files[-1]}, line "
        names = [name for name, found in conf.settings.items() if found.origin.startswith(origin)]
        yield RunWarning(
            WarningCode.AUTO_CONF_READ,
            f"The {AUTO_CONF} beside {label} was read too, and wins, as in PostgreSQL. "
            f"It sets {listed(names) if names else 'nothing'}.",
        )


def load_config(path: Path, label: str, also_preloaded: str = "", own_sql: str = "") -> Config:
    """Read a config, and drop the settings that a bench server must not have.

    `own_sql` is the text of the user's scripts and setups, which may load libraries and read
    settings.
    """
    if not path.exists():
        raise InputError(
            f"unknown config {path}: it is neither a preset nor a file",
            f"the presets are {', '.join(preset_names('pg_config'))}",
        )
    conf = read_config(path)
    preloaded = _preloaded_libraries(list(values_of(conf.settings).items()))
    libraries = " ".join([preloaded, also_preloaded, *_LOADED_BY_SQL.findall(own_sql.lower())])
    words_in_sql = set(re.findall(r"[\w$.]+", own_sql.lower()))
    kept, left_out = {}, {}
    by_reason: dict[str, list[str]] = {}
    for name, setting in conf.settings.items():
        if reason := _why_left_out(name, setting.value, libraries, words_in_sql):
            by_reason.setdefault(reason, []).append(name)
            left_out[name] = setting.value
        else:
            kept[name] = setting
    warnings = []
    if by_reason:
        text = "; ".join(f"{', '.join(names)} ({reason})" for reason, names in by_reason.items())
        message = f"Left out of {label}, to keep the bench servers isolated: {text}."
        warnings.append(RunWarning(WarningCode.SETTINGS_NEUTRALISED, message))
    warnings += _reading_warnings(conf, label)
    return Config(label, settings=kept, warnings=tuple(warnings), left_out=left_out)


def _preset(request: Request, name: str) -> Config:
    sizes = {
        setting: Setting(value, request.origin(PRESET_SIZES, name, setting))
        for setting, value in request.preset_sizes.get(name, [])
    }
    return Config(name, preset=name, settings=sizes)


def load_configs(request: Request, own_sql: str) -> dict[tuple[str, str], Config]:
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
    for text, key in dict.fromkeys(named):
        if path := paths.get((text, key)):
            label = path.name if name_uses[path.name] == 1 else str(path.absolute())
            configs[text, key] = load_config(path, label, preloaded, own_sql)
        else:
            configs[text, key] = _preset(request, text.lower())
    return configs


def with_differences_marked(configs: list[Config], overridden: Collection[str]) -> list[Config]:
    """Return the arms' configs, each with a setting that says how its left-out values differ.

    The setting has entries such as `app.mode#2`: the value of app.mode was that of the second
    arm. So the report can tell the configs apart, here and in a repeat, without their values.
    """
    marks: list[list[str]] = [[] for _ in configs]
    for name in sorted({name for config in configs for name in config.left_out} - {*overridden}):
        values = [config.left_out.get(name) for config in configs]
        for own, value in zip(marks, values, strict=True):
            if value is not None and len(set(values)) > 1:
                own.append(f"{name}#{values.index(value) + 1}")
    marked = []
    for config, own in zip(configs, marks, strict=True):
        mark = {LEFT_OUT: Setting(" ".join(own), config.label)} if own else {}
        marked.append(replace(config, settings=config.settings | mark))
    return marked
