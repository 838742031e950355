"""This module multiplies the axes of --each and --protocol into points."""

import itertools
import math
from collections.abc import Collection

from pgbenchctl.model.errors import InputError
from pgbenchctl.model.options import SweepOptions
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.suite.base import PROTOCOL, Point
from pgbenchctl.model.warning import RunWarning, WarningCode

MOST_POINTS = 1000


def axes_of(options: SweepOptions) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for axis, value in options.each:
        axes.setdefault(axis, []).append(value)
    return axes


def points_of(request: Request) -> list[Point]:
    """Return every combination of the axes' values. Without axes, there is one empty point."""
    axes, where = axes_of(request.options), request.named("each")
    if (count := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise InputError(
            f"{where}: that makes {count:,} points, and the limit is {MOST_POINTS:,}",
            "give fewer values, or fewer axes",
        )
    for name, _ in request.options.define:
        # A flag is meant to override the file.
        if name in axes and (request.is_flag("define") or not request.is_flag("each")):
            raise InputError(f"{where}: {request.named('define')} sets {name} too", "leave one out")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def variables_of(point: Point) -> dict[str, str]:
    return {axis: value for axis, value in point.items() if axis != PROTOCOL}


def refuse_unused(request: Request, used: Collection[str]) -> None:
    """Refuse an axis that nothing reads, since its curve would be flat whatever the truth is."""
    for axis in axes_of(request.options):
        if axis != PROTOCOL and axis not in used:
            raise InputError(
                f"{request.named('each')}: no setup, query or script uses :{axis}",
                "write it outside of quotes and $$ bodies; set_config can hand it to a DO block",
            )


def protocol_conflicts(request: Request) -> tuple[RunWarning, ...]:
    chosen, prepared = request.options.protocol, request.options.prepared
    if not chosen or "prepared" not in request.given or prepared == (chosen == "prepared"):
        return ()
    flag = "--prepared" if prepared else "--no-prepared"
    message = f"--protocol {chosen} contradicts {flag}. The protocol is {chosen}."
    return (RunWarning(WarningCode.OPTIONS_CONFLICT, message),)
