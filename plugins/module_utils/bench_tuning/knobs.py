"""This module brings every knob to its wanted value, or else to its earlier one."""

from .items import BOOST, HUGE_PAGES, KNOBS, LABELS, POLICIES, item_of, targets
from .kernel import Kernel, PretendKernel
from .places import Places
from .record import load
from .remedies import remedy_for
from .wishes import QUIET_TIMERS, Wishes


def _first_of(problems: list[str]) -> str:
    """Name only one, since a large host has hundreds of policies, which all fail alike."""
    return problems[0] + (f", and {len(problems) - 1} more" if len(problems) > 1 else "")


class Knobs:
    """Knobs makes one run. Restoring is a run that wishes for nothing."""

    def __init__(self, places: Places, wishes: Wishes, *, pretend: bool) -> None:
        self._places, self._wishes, self._pretend = places, wishes, pretend
        self._kernel = PretendKernel(places) if pretend else Kernel(places)
        self._record = load(places)
        self.changes: list[str] = []
        self.notices: list[str] = []
        # A boot must write these values, in this order.
        self.held: dict[str, str] = {}
        # The earlier values of these knobs are needed no longer.
        self._released: set[str] = set()
        self._applied: dict[str, str] = {}
        self._declined: dict[str, list[str]] = {}
        self._unmet: list[str] = []
        self._record_has_changed = False

    def converge(self) -> None:
        """Set the knobs. An earlier value is saved before its first change, and dropped last."""
        # Going backwards first reaches the CPUs that SMT is about to take offline. Going forwards
        # then reaches those that it has brought online, and reports what is still left.
        for item in reversed(KNOBS):
            if item not in self._wishes:
                self._put_back(item)
        for item in KNOBS:
            if item in self._wishes:
                self._hold(item, self._wishes[item])
            self._report_left(item, self._put_back(item))
        if not self._places.has_systemd:
            if self.held:
                self.notices.append("A reboot will undo the tuning: systemd is not running.")
            if QUIET_TIMERS in self._wishes:
                self._note_unmet(
                    "Could not quiet the timers: systemd is not running. Stop cron's jobs by hand."
                )
        self._update_record()

    def _save(self) -> None:
        self._record_has_changed |= self._record.save(self._places, pretend=self._pretend)

    def _update_record(self) -> None:
        record = self._record
        for knob in self._released:
            del record.earlier[knob]
        record.applied, record.declined = self._applied, self._declined
        record.wishes, record.unmet = self._wishes, self._unmet
        self._save()
        if self._record_has_changed and not self.changes:
            self.changes.append(f"update {self._places.record}")

    def _note_unmet(self, sentences: str) -> None:
        self._unmet.append(sentences)
        self.notices.append(sentences)

    def _hold(self, item: str, value: str) -> None:
        values, obstacle = targets(self._kernel, item, value)
        self._remember(list(values))
        self.held |= values
        problems = [obstacle] if obstacle else []
        for knob, target in values.items():
            path = str(self._kernel.root / knob)
            error = self._write(knob, target, f"set {LABELS[item]} to {value}")
            now = self._kernel.read(knob) or ""
            if now == target:
                self._applied[path] = now
                continue
            self._declined[knob] = [target, now]
            if knob == HUGE_PAGES and not error:
                self._applied[path] = now
                problems.append(f"the kernel granted {now} of {target}")
            else:
                problems.append(error or f"{path} stays at {now}")
        if problems:
            self._note_unmet(
                f"Could not set {LABELS[item]} to {value}: {_first_of(problems)}. "
                + remedy_for(item, self._kernel)
            )

    def _remember(self, knobs: list[str]) -> None:
        earlier = self._record.earlier
        new = {knob: self._kernel.read(knob) or "" for knob in knobs if knob not in earlier}
        if BOOST in knobs and BOOST in earlier and earlier[BOOST] != self._kernel.read(BOOST):
            # A policy that has come online since shows this role's setting, not the host's.
            new = dict.fromkeys(new, earlier[BOOST])
        if new:
            earlier.update(new)
            self._save()

    def _write(self, knob: str, value: str, phrase: str) -> str | None:
        """Write the value, and return the kernel's objection if it has one."""
        before, path = self._kernel.read(knob), self._kernel.root / knob
        if before == value:
            return None
        refusal = f"{path} refused it"
        if self._pretend and self._record.declined.get(knob) == [value, before]:
            return None if str(path) in self._record.applied else refusal
        try:
            self._kernel.write(knob, value)
        except OSError:
            return refusal
        if self._kernel.read(knob) != before and phrase not in self.changes:
            self.changes.append(phrase)
        return None

    def _put_back(self, item: str) -> dict[str, str | None]:
        """Return the knobs that are not back, each with the reason, or None if out of reach."""
        left: dict[str, str | None] = {}
        # Sorting puts the one boost file before the policies here too.
        for knob, value in sorted(self._record.earlier.items()):
            if item_of(knob) != item or knob in self.held or knob in self._released:
                continue
            if self._kernel.read(knob) is None:
                left[knob] = None
                continue
            error = self._write(knob, value, f"put back {LABELS[item]}")
            if (now := self._kernel.read(knob)) == value:
                self._released.add(knob)
            else:
                left[knob] = error or f"{self._kernel.root / knob} is {now}, not {value}"
        return left

    def _report_left(self, item: str, left: dict[str, str | None]) -> None:
        label = LABELS[item]
        if problems := [reason for reason in left.values() if reason]:
            self.notices.append(
                f"Could not put back {label}: {_first_of(problems)}. "
                f"The earlier value stays in {self._places.record} for the next try."
            )
        unreachable = [knob for knob, reason in left.items() if not reason]
        if not unreachable or item in self._wishes:
            return
        if self._wishes.get("smt") == "off" and unreachable[0].startswith(POLICIES):
            self.notices.append(f"On offline CPUs, {label} will be put back when SMT is on again.")
        else:
            self._released.update(unreachable)
            paths = [str(self._kernel.root / knob) for knob in unreachable]
            self.notices.append(
                f"Could not put back {label} where it is gone or offline: {_first_of(paths)}."
            )
