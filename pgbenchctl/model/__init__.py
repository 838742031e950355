"""The model holds the types that the controller and the runner share."""

# TRANSITIONAL: code that still reads these records as dicts keeps working until it has moved over.
from dataclasses import is_dataclass

from pgbenchctl.model import host, manifest, options, plan, run, sample, schedule, server, status
from pgbenchctl.model.suite import base, inserts, scripts, statements


def _get(self, key, default=None):
    value = getattr(self, key, None)
    return default if value is None else value


for _module in (
    manifest,
    plan,
    run,
    host,
    options,
    sample,
    schedule,
    server,
    status,
    base,
    inserts,
    scripts,
    statements,
):
    for _kind in [k for k in vars(_module).values() if isinstance(k, type) and is_dataclass(k)]:
        _kind.__getitem__ = lambda self, key: getattr(self, key)
        _kind.__contains__ = lambda self, key: getattr(self, key, None) is not None
        _kind.get = _get
        _kind.keys = lambda self: vars(self).keys()
