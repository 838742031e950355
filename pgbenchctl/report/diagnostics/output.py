"""This module holds what the three reports do alike when they become text or JSON."""

import json
from collections.abc import Mapping

from pgbenchctl.model.warning import RunWarning
from pgbenchctl.report.document import Block, Bullets, Document, Facts
from pgbenchctl.report.formats import text
from pgbenchctl.wording import today


def warning_list(title: str, warnings: list[RunWarning]) -> list[Block]:
    return [Bullets(title, [warning.message for warning in warnings])] if warnings else []


def as_text(blocks: list[Block]) -> str:
    return text.render(Document("", {"": [Facts([("Date", today())]), *blocks]}))


def as_json(fields: Mapping[str, object]) -> str:
    return json.dumps({"format": 1, "created": today(), **fields}, indent=1, allow_nan=False) + "\n"
