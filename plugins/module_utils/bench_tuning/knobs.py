"""Brings every knob to its wanted value, or else to its earlier one."""

from .items import BOOST, HUGE_PAGES, KNOBS, LABELS, POLICIES, item_of, targets
from .run import Run


def some(problems: list[str]) -> str:
    """A large host has hundreds of policies, which all fail alike."""
    return problems[0] + (f", and {len(problems) - 1} more" if len(problems) > 1 else "")


class Knobs:
    def __init__(self, run: Run, wanted: dict[str, str]) -> None:
        self.run = run
        self.kernel = run.kernel
        self.record = run.record
        self.wanted = wanted
        # What a boot must write, in order.
        self.held: dict[str, str] = {}
        # The knobs whose earlier values are needed no longer.
        self.released: set[str] = set()
        self.applied: dict[str, str] = {}
        self.declined: dict[str, list[str]] = {}

    def converge(self) -> None:
        # Backwards first, to reach the CPUs that SMT is about to take offline. Forwards then
        # reaches those that it has brought online, and reports what is still left.
        for item in reversed(KNOBS):
            if item not in self.wanted:
                self.put_back(item)
        for item in KNOBS:
            if item in self.wanted:
                self.hold(item, self.wanted[item])
            self.report_left(item, self.put_back(item))

    def update_record(self) -> None:
        for knob in self.released:
            del self.record.earlier[knob]
        self.record.applied, self.record.declined = self.applied, self.declined

    def hold(self, item: str, value: str) -> None:
        values, obstacle = targets(self.kernel, item, value)
        self.remember(list(values))
        self.held |= values
        problems = [obstacle] if obstacle else []
        for knob, target in values.items():
            path = str(self.kernel.root / knob)
            error = self.write(knob, target, f"set {LABELS[item]} to {value}")
            now = self.kernel.read(knob) or ""
            if now != target:
                self.declined[knob] = [target, now]
            if now == target:
                self.applied[path] = now
            elif knob == HUGE_PAGES and not error:
                self.applied[path] = now
                self.run.notices.append(
                    f"The kernel granted {now} of {target} huge pages. "
                    "It finds more when memory is less fragmented, as after a reboot."
                )
            else:
                problems.append(error or f"{path} stays at {now}")
        if problems:
            self.run.notices.append(f"Could not set {LABELS[item]} to {value}: {some(problems)}.")

    def remember(self, knobs: list[str]) -> None:
        earlier = self.record.earlier
        new = {knob: self.kernel.read(knob) or "" for knob in knobs if knob not in earlier}
        if BOOST in knobs and BOOST in earlier and earlier[BOOST] != self.kernel.read(BOOST):
            # A policy that has come online since shows this role's setting, not the host's.
            new = dict.fromkeys(new, earlier[BOOST])
        if new:
            earlier.update(new)
            self.run.save()

    def write(self, knob: str, value: str, phrase: str) -> str | None:
        """Returns the kernel's objection, if it has one."""
        before, path = self.kernel.read(knob), self.kernel.root / knob
        if before == value:
            return None
        if self.run.files.pretend and self.record.declined.get(knob) == [value, before]:
            return None if str(path) in self.record.applied else f"{path} refused it last time"
        try:
            self.kernel.write(knob, value)
        except OSError as error:
            return f"{path} refused it ({error.strerror})"
        if self.kernel.read(knob) != before:
            self.run.change(phrase)
        return None

    def put_back(self, item: str) -> dict[str, str | None]:
        """Returns the knobs that are not back, each with the reason, or None if out of reach."""
        left: dict[str, str | None] = {}
        # Sorted, the one boost file comes before the policies here too.
        for knob, value in sorted(self.record.earlier.items()):
            if item_of(knob) != item or knob in self.held or knob in self.released:
                continue
            if self.kernel.read(knob) is None:
                left[knob] = None
                continue
            error = self.write(knob, value, f"put back {LABELS[item]}")
            if (now := self.kernel.read(knob)) == value:
                self.released.add(knob)
            else:
                left[knob] = error or f"{self.kernel.root / knob} is {now}, not {value}"
        return left

    def report_left(self, item: str, left: dict[str, str | None]) -> None:
        label, notices = LABELS[item], self.run.notices
        if problems := [reason for reason in left.values() if reason]:
            notices.append(
                f"Could not put back {label}: {some(problems)}. "
                f"The earlier value stays in {self.run.record_path} for the next try."
            )
        unreachable = [knob for knob, reason in left.items() if not reason]
        if not unreachable or item in self.wanted:
            return
        if self.wanted.get("smt") == "off" and unreachable[0].startswith(POLICIES):
            notices.append(f"On offline CPUs, {label} will be put back when SMT is on again.")
        else:
            self.released.update(unreachable)
            paths = [str(self.kernel.root / knob) for knob in unreachable]
            notices.append(
                f"Could not put back {label} where it is gone or offline: {some(paths)}."
            )
