"""A sequel is the experiment that measures new servers beside the base of an earlier run."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pgbenchctl.analysis.pairing import choose_bases
from pgbenchctl.ansible_files import preset_names
from pgbenchctl.experiment.arms import unused_name
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import Experiment, resolve
from pgbenchctl.experiment.servers import parse_server
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import ArmOptions, BuildOptions
from pgbenchctl.model.options.declaration import flag_of
from pgbenchctl.model.options.request import EXPERIMENT_FILE, REPEATED_FLAGS, Request
from pgbenchctl.model.run import Run

# These flags change neither the work nor the base, so the new ratios can stand beside the old.
_FREE_FLAGS = {
    *("out", "work_dir", "inventory", "limit", "user", "mirror", "snapshot_limit", "reach"),
    *("rounds", "precision", "budget", "format", "hardware", "fail_below", "margin"),
    REPEATED_FLAGS,
}
_OF_NEW_ARMS = {"servers", "config"}


def _check(path: Path, run: Run, flags: Mapping[str, object]) -> None:
    if not flags.get("servers"):
        raise InputError("--extend: there is no server to add", "write --extend RUN SERVER")
    if fixed := [key for key in flags if key not in _FREE_FLAGS | _OF_NEW_ARMS]:
        raise InputError(
            f"{flag_of(fixed[0])} does not go with --extend, which takes the experiment of {path}",
            "leave it out, or make a sweep of its own",
        )
    if run.options.each_setting:
        problem = f"--extend: {path} compares the settings of one server"
        raise InputError(problem, "sweep the two configs on the new server")
    if not (path / EXPERIMENT_FILE).is_file():
        raise InputError(f"--extend: {path} has no experiment.yml", "copy the run directory again")


def _models(stored: list[ArmOptions], base: ArmOptions) -> list[ArmOptions]:
    """Return the arms that a new server copies: the base's server's, unless another has more."""
    by_source: dict[str, list[ArmOptions]] = {}
    for arm in (base, *(own for own in stored if own is not base)):
        by_source.setdefault(repr((arm.server, arm.patches)), []).append(arm)
    models = max(by_source.values(), key=len)
    if len(models) == 1:
        # The default build is only the sign of a source that had to be compiled.
        build = None if base.build == BuildOptions(preset="def") else base.build
        return [replace(base, name="", build=build, patches=[])]
    # Their names may all begin with that of their server.
    starts = {(model.name or "").partition(" ")[0] for model in models}
    prefix = starts.pop() if len(starts) == 1 else ""
    return [replace(own, name=(own.name or "").removeprefix(prefix), patches=[]) for own in models]


def _with_configs(model: ArmOptions, given: Request) -> list[ArmOptions]:
    arms = []
    for text in given.options.config:
        is_preset = text.lower() in preset_names("pg_config")
        config = text if is_preset else str(given.path(text, "config").absolute())
        name = Path(text).name if len(given.options.config) > 1 else ""
        arms.append(replace(model, config=config, set=[], name=name))
    return arms


def _new_arms(models: list[ArmOptions], given: Request) -> list[ArmOptions]:
    # A server's path counts from the working directory, and not from the run's.
    servers = {text: str(parse_server(given, text, "servers")) for text in given.options.servers}
    return [
        replace(model, server=server, name=f"{text} {(model.name or '').strip()}".strip())
        for text, server in servers.items()
        for model in _with_configs(models[0], given) or models
    ]


def _stored_arms(request: Request, run: Run) -> list[ArmOptions]:
    arms = request.options.arms
    if [arm.name for arm in arms] != [arm.name for arm in run.arms]:
        raise InputError(f"{request.file} has other arms than its run", "undo the change to it")
    return arms


def sequel(path: Path, run: Run, flags: Mapping[str, object]) -> Experiment:
    """Return the run's experiment with its bases, and in place of its other arms the new ones."""
    _check(path, run, flags)
    free = {key: value for key, value in flags.items() if key in _FREE_FLAGS}
    request = gather(free, path / EXPERIMENT_FILE)
    given = gather({key: value for key, value in flags.items() if key in _OF_NEW_ARMS}, None)
    stored = _stored_arms(request, run)
    bases = [stored[index] for index in dict.fromkeys(choose_bases(run.arms, run.options))]
    taken = {arm.name for own in (*run.earlier, run) for arm in own.arms}
    added = []
    for arm in _new_arms(_models(stored, bases[0]), given):
        added.append(replace(arm, name=unused_name(arm.name or "", taken)))
        taken.add(added[-1].name or "")
    options = replace(request.options, arms=bases + added, base=None)
    return replace(resolve(replace(request, options=options)), extends=path)
