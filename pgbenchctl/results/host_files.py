"""This module keeps one host's part of a run directory: its plans, and their fetched results."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from pgbenchctl.model.host import Conditions, HostFacts
from pgbenchctl.model.plan import EarlierPlan, Plan
from pgbenchctl.model.sample import Sample, Timeline, screened_rates
from pgbenchctl.model.schedule import ScheduleRecord
from pgbenchctl.model.server import ProbedServer
from pgbenchctl.model.status import Contact, State, Status
from pgbenchctl.results.files import (
    parse_record,
    read_if_present,
    read_record,
    read_whole,
    write_record,
    write_whole,
)
from pgbenchctl.results.full_disk import naming_a_full_disk

# A run that sizes itself is expected to have this many rounds, until its pilot has decided.
_ROUNDS_UNTIL_SIZED = 3


def _read_status(plan_directory: Path) -> Status:
    return read_if_present(plan_directory / "status.json", Status) or Status()


def read_conditions(plan_directory: Path) -> Conditions:
    return read_if_present(plan_directory / "conditions.json", Conditions) or Conditions()


def _read_samples(path: Path) -> list[Sample]:
    samples = []
    for number, line in enumerate(read_whole(path).splitlines(), start=1):
        if not line.strip():
            continue
        sample = parse_record(line, Sample, f"{path}, line {number},")
        if sample.series:
            # Only the last two parts are used, so that a sample cannot name a file elsewhere.
            name = Path(*Path(sample.series).parts[-2:])
            sample.timeline = read_record(path.parents[1] / "series" / name, Timeline)
        samples.append(sample)
    return samples


@dataclass(frozen=True)
class HostFiles:
    """HostFiles is the folder hosts/NAME. It has a plan directory for each start of a runner."""

    path: Path

    @classmethod
    def named(cls, run: Path, name: str) -> "HostFiles":
        folder = quote(name, safe=":@")
        return cls(run / "hosts" / ("%2E" + folder[1:] if folder.startswith(".") else folder))

    @classmethod
    def by_name(cls, run: Path) -> list["HostFiles"]:
        """Return the run's hosts by name, which takes no reading of their plans."""
        return list(
            map(cls, sorted({directory.parent for directory in run.glob("hosts/*/plan-*")}))
        )

    @classmethod
    def all_of(cls, run: Path) -> list["HostFiles"]:
        """Return the run's hosts in the order of their rounds."""
        return sorted(cls.by_name(run), key=lambda host: host.first_plan.options.rounds)

    @property
    def name(self) -> str:
        return unquote(self.path.name)

    @property
    def plan_directories(self) -> list[Path]:
        return sorted(self.path.glob("plan-*"))

    @property
    def latest(self) -> Path:
        return self.plan_directories[-1]

    @property
    def sized(self) -> Path | None:
        """The directory of the first plan that reached its rounds. Later ones do the same work."""
        directories = self.plan_directories
        return next((path for path in directories if (path / "schedule.json").exists()), None)

    @cached_property
    def first_plan(self) -> Plan:
        return read_record(self.plan_directories[0] / "plan.json", Plan)

    @property
    def rounds(self) -> list[int]:
        """The numbers of this host's rounds. A run that sizes itself uses only the first ones."""
        options = self.first_plan.options
        if not (options.precision or options.budget):
            return options.rounds
        counts = (_read_status(path).planned_rounds for path in reversed(self.plan_directories))
        return options.rounds[: next(filter(None, counts), _ROUNDS_UNTIL_SIZED)]

    @property
    def mount_point(self) -> str | None:
        """The mount point of the disk on which the run was first seen."""
        facts = read_if_present(self.plan_directories[0] / "facts.json", HostFacts)
        return facts.storage.mount_point if facts else None

    @property
    def sample_files(self) -> list[Path]:
        return sorted(self.path.glob("plan-*/samples/round-*.jsonl"))

    def samples(self) -> list[Sample]:
        return [sample for file in self.sample_files for sample in _read_samples(file)]

    @property
    def rounds_done(self) -> int:
        return max(_read_status(path).rounds_done for path in self.plan_directories)

    @property
    def contact(self) -> Contact:
        return read_if_present(self.path / "contact.json", Contact) or Contact()

    def save_contact(self, contact: Contact) -> None:
        if contact != self.contact:
            write_record(self.path / "contact.json", contact)

    @property
    def status(self) -> Status:
        """The runner's last status, corrected where the controller knows that it is stale."""
        status, contact = _read_status(self.latest), self.contact
        if status.state not in (None, State.WAITING, State.RUNNING):
            return status
        if contact.problem:
            return replace(status, state=State.UNREACHABLE, message=contact.problem)
        if not contact.ended and contact.on_host is not False:
            return status
        if status.state:
            message = "the runner was killed, or the host restarted"
        elif contact.not_started:
            message = f"the runner did not start: {contact.not_started}"
        else:
            message = "the runner did not start"
        return replace(status, state=State.FAILED, message=message)

    def add_plan(self, plan: Plan, configs: dict[str, str]) -> None:
        directory = self.path / f"plan-{len(self.plan_directories) + 1:03}"
        # The rename comes last, so that the new plan is never partial or taken to have ended.
        partial = directory.with_name(f".{directory.name}")
        write_record(partial / "plan.json", plan)
        for name, text in configs.items():
            write_whole(partial / "conf" / name, text)
        self.save_contact(Contact(on_host=True))
        with naming_a_full_disk(directory):
            partial.rename(directory)

    def add_resuming_plan(self) -> None:
        """Add a copy of the first plan that tells the runner what has been measured so far."""
        plan = self.first_plan
        if sized := self.sized:
            arm_files = sized.glob("arms/*.json")
            earlier = EarlierPlan(
                facts=read_record(sized / "facts.json", HostFacts),
                arms={file.stem: read_record(file, ProbedServer) for file in arm_files},
                schedule=read_record(sized / "schedule.json", ScheduleRecord),
                turns=[file.stem for file in self.sample_files],
                rounds_done=self.rounds_done,
                screened=screened_rates(self.samples()) if plan.options.screen else [],
            )
            plan = replace(plan, options=replace(plan.options, rounds=self.rounds), earlier=earlier)
        config_files = self.plan_directories[0].glob("conf/*.conf")
        self.add_plan(plan, {file.name: file.read_bytes().decode() for file in config_files})

    def digests(self) -> dict[str, str]:
        """Return the SHA-256 of each file of the latest plan, as it is on disk now."""
        latest = self.latest
        return {
            str(path.relative_to(latest)): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in latest.rglob("*")
            if path.is_file()
        }
