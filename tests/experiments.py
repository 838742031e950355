"""Experiments as the command line makes them, with no host."""

from dataclasses import replace

from pgbenchctl.cli.arguments import parse
from pgbenchctl.experiment import record
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import resolve
from pgbenchctl.model.plan import ConfigLine, InstalledServer, PreparedHost, RenderedConfig


def experiment(*words, file=None):
    return resolve(gather(parse(["sweep", *map(str, words)])[1], file))


def from_yaml(tmp_path, text, *words):
    (tmp_path / "e.yml").write_text(text)
    return experiment(*words, file=tmp_path / "e.yml")


def host_for(experiment):
    """Return a host on which every server has turned out to be 18.4."""
    servers = {str(arm.server): InstalledServer("/pgsql", "18.4") for arm in experiment.arms}
    configs = [RenderedConfig(f"{arm_id}.conf", [], 0, 0) for arm_id in experiment.arm_ids]
    return PreparedHost(
        name="host", user=None, memory_bytes=0, servers=servers, configs=configs, shrunk_presets=[]
    )


def plan_of(experiment):
    return experiment.plan(host_for(experiment))


def plan_with_settings(experiment, **from_presets):
    """Return the plan for a host that has rendered each arm's own settings, over these."""
    configs = []
    for arm, arm_id in zip(experiment.arms, experiment.arm_ids, strict=True):
        values = from_presets | {name: setting.value for name, setting in arm.settings.items()}
        lines = [ConfigLine(name, value, "") for name, value in values.items()]
        configs.append(RenderedConfig(f"{arm_id}.conf", lines, 0, 0))
    return experiment.plan(replace(host_for(experiment), configs=configs))


def stored_and_read(first, directory, host=None):
    directory.mkdir(exist_ok=True)
    for name, content in record.stored_files(first, host or host_for(first), {}).items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(content)
    return experiment(file=directory / "experiment.yml")
