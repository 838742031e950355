"""An opening has ten lines, so the more a run has found, the less is said of each finding."""

from dataclasses import dataclass

from pgbenchctl.report.document import Cell
from pgbenchctl.report.formats import text

# Beside its label, a line of a mail has room for so many characters.
ROOM = text.WIDTH - text.LABEL_WIDTH
# These are the labels of the lines that an opening can do without.
OVERALL, SMALL, SAME, TO_EXPLAIN = "Overall", "Small", "Same", "To explain"


@dataclass(frozen=True)
class Detail:
    most_names: int = 3
    # Each change then has a line of its own, with both of its figures.
    has_figures: bool = False
    # A list is then cut to what fits one line.
    is_terse: bool = False
    # Even then, the list of losses may take more.
    spares_losses: bool = False
    # The command that decides is then for the whole run, which is shorter to write.
    has_short_command: bool = False
    # The lines with these labels are left out.
    without: tuple[str, ...] = ()

    def series(self, items: list[list[Cell]], joint: str = ", ", lead: str = "") -> list[Cell]:
        """Join as many of the items as there is room for, and say how many more there are."""
        for most in range(self.most_names, 0, -1):
            cells = [Cell(lead), *items[0]]
            for item in items[1:most]:
                cells += [Cell(joint), *item]
            if len(items) > most:
                cells.append(Cell(f", and {len(items) - most} more"))
            if not self.is_terse or sum(len(cell.text) for cell in cells) <= ROOM:
                break
        return cells


# An opening gets the first of these with which it fits.
DETAILS = (
    Detail(has_figures=True),
    Detail(most_names=2, has_figures=True),
    Detail(),
    Detail(without=(SAME,)),
    Detail(is_terse=True, spares_losses=True, without=(SAME,)),
    Detail(is_terse=True, without=(SAME,)),
    Detail(is_terse=True, without=(SAME, TO_EXPLAIN)),
    *(
        Detail(is_terse=True, has_short_command=True, without=(SAME, TO_EXPLAIN, *more))
        for more in ((), (SMALL,), (SMALL, OVERALL))
    ),
)
