"""Experiments as the command line makes them, with no host."""

from pgbenchctl.cli.arguments import parse
from pgbenchctl.experiment import record
from pgbenchctl.experiment.request import gather
from pgbenchctl.experiment.resolve import resolve


def experiment(*words, file=None):
    return resolve(gather(parse(["sweep", *map(str, words)])[1], file))


def from_yaml(tmp_path, text, *words):
    (tmp_path / "e.yml").write_text(text)
    return experiment(*words, file=tmp_path / "e.yml")


def stored_and_read(first, directory):
    """As if every release had turned out to be 18.4."""
    servers = {str(arm.server): {"version": "18.4"} for arm in first.arms}
    host = {"servers": servers, "builds": {}}
    directory.mkdir(exist_ok=True)
    for name, content in record.stored_files(first, host).items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(content)
    return experiment(file=directory / "experiment.yml")
