"""JSON, and the folded stacks that other flame graph tools read."""

import json
from dataclasses import asdict

from pgbenchctl.analysis.explain.model import Explanation, ProfileChange


def render_json(drill: Explanation) -> str:
    data = asdict(drill)
    data["bases"] = [drill.arms[each] for each in drill.bases]
    for profile in data["profiles"]:
        del profile["stacks"]
    return json.dumps({"format": 1, **data}, indent=1, allow_nan=False) + "\n"


def render_folded(change: ProfileChange) -> str:
    """Each stack with the base's and the arm's nanoseconds for a thousand operations."""
    old, new = change.stacks
    return "".join(
        f"{stack} {old.get(stack, 0) * 1e6:.0f} {new.get(stack, 0) * 1e6:.0f}\n"
        for stack in sorted(old.keys() | new.keys())
    )
