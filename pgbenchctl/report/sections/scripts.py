"""This section puts a run's short scripts, setups and suite files into a mail, to stand alone."""

from collections.abc import Iterator

from pgbenchctl.report.document import Block, Heading, Paragraph, Verbatim
from pgbenchctl.report.engine import Context
from pgbenchctl.wording import listed, may_be_secret, printable

_FOLDER = "scripts/"
_MOST_LINES, _MOST_LINES_IN_ALL, _MOST_BYTES = 40, 100, 4000


def section(context: Context) -> Iterator[Block]:
    if not context.experiment or context.anchor_prefix:
        return
    files = [file for file in context.experiment.files if file.name.startswith(_FOLDER)]
    room, left_out = _MOST_LINES_IN_ALL, []
    for file in sorted(files, key=lambda own: len(own.content)):
        name, text = file.name.removeprefix(_FOLDER), file.content.decode(errors="replace")
        lines = [printable(line.expandtabs()) for line in text.strip("\n").splitlines()]
        is_short = len(lines) <= min(room, _MOST_LINES) and len(text) <= _MOST_BYTES
        if is_short and not may_be_secret(text):
            room -= len(lines)
            yield Heading(name, [Verbatim("\n".join(lines))])
        else:
            left_out.append(name)
    if left_out:
        text = (
            f"Too long or too private to show here, but in the run's {_FOLDER}: {listed(left_out)}."
        )
        yield Paragraph(text, "note")
