"""This module gives a report the reach of its pairs, from what the sweep found for its own."""

from pgbenchctl.analysis.differences import differ_in_code
from pgbenchctl.analysis.model.report import Report
from pgbenchctl.analysis.pairing import choose_bases
from pgbenchctl.model.reach import Reach
from pgbenchctl.model.run import Arm, Run


def _against_another_base(run: Run, arm: Arm, base: Arm) -> Reach | None:
    """Two arms differ at most in the functions by which either differs from the sweep's base."""
    known = [own for own in run.reach if own.arm in (arm.name, base.name)]
    if not (known and differ_in_code(arm, base)):
        return None
    is_reversed = [(own.arm, own.base) for own in known] == [(base.name, arm.name)]
    are_missed = all(own.is_missed for own in known) and len({own.base for own in known}) == 1
    if (is_reversed and not known[0].unknown) or (are_missed and len(known) == 2):
        functions = {(own.file, own.name): own for reach in known for own in reach.functions}
        return Reach(arm.name, base.name, list(functions.values()))
    return Reach(arm.name, base.name, unknown="the sweep had another base")


def _reach_of(run: Run, index: int, base_index: int) -> Reach | None:
    arm, base = run.arms[index], run.arms[base_index]
    if choose_bases(run.arms, run.options)[index] != base_index:
        return _against_another_base(run, arm, base)
    return next((own for own in run.reach if own.arm == arm.name), None)


def add_reach(run: Run, draft: Report, pairs: list[tuple[int, int]]) -> None:
    for index, base in pairs if run.reach else ():
        if reach := _reach_of(run, index, base):
            draft.reach.append(reach)
            reaching = reach.tests
            for row in draft.whole_tests() if reach.functions else ():
                row.results[index].reaches_change = row.test_name in reaching
