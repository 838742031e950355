"""This module finds the diffs in a patch file, and checks that each is whole.

The program `patch` is too forgiving. It applies a diff that a commit message only quotes, and skips
a hunk that a stray line has cut off from its file. It warns of neither.
"""

import os
import re
from dataclasses import dataclass, field

_HEADER = re.compile(
    rb"(?:diff --git .*\n(?:(?:old|new|deleted|copy|rename|similarity|dissimilarity|index) .*\n)*)?"
    rb"(?:--- .*\n\+\+\+ .*\n(?=@@ )|\*\*\* .*\n--- .*\n(?=\*{15}))?"
)
_UNIFIED_HUNK = re.compile(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@.*\n")
_CONTEXT_HUNK = re.compile(
    rb"\*{15}.*\n\*\*\* [\d,]+ \*{4}\n(?:[ !\\-](?:[ \t].*)?\n|\n)*"
    rb"--- [\d,]+ -{4}\n(?:[ !\\+](?:[ \t].*)?\n|\n)*"
)
_LINE = re.compile(rb".*\n")
_PATH = re.compile(rb"^(?:\+\+\+|---|\*\*\*|diff --git) \"?([^\s\"]+)", re.MULTILINE)
_NEXT_COMMIT = re.compile(rb"From \S+ .* \d{4}\n|commit [0-9a-f]{40}|Subject: ")
# After a file's last hunk, only the next header or a mail's signature may start like a change.
_LEFT_OVER = re.compile(rb"\+|-(?!-[ -]|-\n)")


class DamagedError(Exception):
    def __init__(self, patch: bytes, offset: int, problem: str) -> None:
        line = patch.count(b"\n", 0, offset) + 1
        super().__init__(f"line {line}: {problem}")


@dataclass
class Step:
    """A Step has diffs that apply together. A rename reads the file as it was before its step."""

    text: bytes = b""
    paths: list[str] = field(default_factory=list)
    hunks: int = 0


def _end_of_unified_hunk(patch: bytes, header: re.Match[bytes]) -> int:
    old, new = (int(count or 1) for count in header.groups())
    offset = header.end()
    while old > 0 or new > 0 or patch.startswith(b"\\", offset):
        line = _LINE.match(patch, offset)
        # A mail program may have stripped the space from an empty line.
        if not line or line[0][:1] not in b" \n+-\\" or min(old, new) < 0:
            break
        if line[0][:1] in b" \n-":
            old -= 1
        if line[0][:1] in b" \n+":
            new -= 1
        offset = line.end()
    if old or new:
        raise DamagedError(
            patch, header.start(), "this hunk does not have the lines that it counts"
        )
    return offset


def _hunks(patch: bytes, offset: int) -> tuple[int, int]:
    """Return how many hunks follow each other from this offset, and where they end."""
    count = 0
    while found := _UNIFIED_HUNK.match(patch, offset) or _CONTEXT_HUNK.match(patch, offset):
        count += 1
        offset = _end_of_unified_hunk(patch, found) if found.re is _UNIFIED_HUNK else found.end()
    if count and _LEFT_OVER.match(patch, offset):
        raise DamagedError(patch, offset, "this line is beyond the end of its hunk")
    return count, offset


def steps(patch: bytes) -> list[Step]:
    found, offset = [Step()], 0
    while line := _LINE.match(patch, offset):
        if (header := _HEADER.match(patch, offset)) and header[0]:
            count, end = _hunks(patch, header.end())
            paths = [os.fsdecode(each) for each in _PATH.findall(header[0]) if each != b"/dev/null"]
            is_copy = b"\ncopy from " in header[0]
            if not is_copy and set(paths) & set(found[-1].paths):
                found.append(Step())
            found[-1].text += patch[offset:end]
            if not is_copy:
                found[-1].paths += paths
            found[-1].hunks += count
            offset = end
            continue
        if re.match(rb"@@ -\d|\*{15}.*\n\*\*\* \d", patch[offset : offset + 400]):
            raise DamagedError(patch, offset, "a stray line has cut this hunk off from its file")
        if line[0].startswith((b"GIT binary patch", b"Binary files ")):
            raise DamagedError(patch, offset, "a binary file cannot be patched")
        if _NEXT_COMMIT.match(line[0]):
            found.append(Step())
        offset = line.end()
    if not any(step.text for step in found):
        raise DamagedError(patch, 0, "there is no diff in it")
    return [step for step in found if step.text]
