"""This module resolves a request into an experiment, which leaves nothing to defaults."""

from dataclasses import dataclass, replace
from pathlib import Path

from pgbenchctl.analysis.pairing import choose_bases
from pgbenchctl.engines.registry import ENGINES
from pgbenchctl.engines.spec import ClientNeed, EngineSpec, ResolvedSuite
from pgbenchctl.experiment.adoption import adopt, locales
from pgbenchctl.experiment.arms import Arm, differ_in_source, expand_arms
from pgbenchctl.experiment.each_setting import with_each_setting
from pgbenchctl.experiment.engines import with_defaults
from pgbenchctl.experiment.isolation import check_asked
from pgbenchctl.experiment.screening import FEWEST_SCREENED_TESTS, between_majors
from pgbenchctl.model.codec import decode, encode
from pgbenchctl.model.errors import InputError
from pgbenchctl.model.manifest import ArmLabel
from pgbenchctl.model.options.request import Request
from pgbenchctl.model.plan import ExplainRequest, Plan, PlannedArm, PlanOptions, PreparedHost
from pgbenchctl.model.warning import RunWarning
from pgbenchctl.suites.selection import asks_for_affected

# A run that sizes itself stops at so many rounds, unless --rounds sets another limit.
_MOST_ROUNDS = 2000
# The playbooks and the report take this much of a budget, if nothing is downloaded or compiled.
_SECONDS_OUTSIDE_THE_RUNNER = 8


@dataclass(frozen=True, kw_only=True)
class Experiment(ResolvedSuite):
    arms: list[Arm]
    out: Path | None
    work_dir: Path | None
    inventories: list[Path]
    # With this, the runner looks closely at the last test and measures no rounds.
    explain: ExplainRequest | None = None
    # The rounds of a calibration measure only noise.
    calibrating: bool = False
    # The user gave --screen, which then holds for any number of tests.
    asked_to_screen: bool = False
    # The experiment adds its arms to those of this run.
    extends: Path | None = None
    # These are the words of the command, for a reader of the report.
    invocation: list[str] | None = None

    @property
    def spec(self) -> EngineSpec:
        return ENGINES[self.options.engine].spec

    @property
    def most_rounds(self) -> int:
        return self.options.rounds or _MOST_ROUNDS

    @property
    def arm_ids(self) -> list[str]:
        """Return what stands for each arm in file names, where a user's text must not."""
        return [f"arm-{number:02}" for number in range(1, len(self.arms) + 1)]

    @property
    def arm_labels(self) -> list[ArmLabel]:
        return [
            ArmLabel(
                arm_id,
                arm.name,
                str(arm.server),
                arm.config_label,
                arm.build_label,
                arm.setup_label or None,
                arm.extension.identity if arm.extension else None,
                arm.alone,
            )
            for arm_id, arm in zip(self.arm_ids, self.arms, strict=True)
        ]

    @property
    def warnings(self) -> list[RunWarning]:
        of_configs = [warning for arm in self.arms for warning in arm.config.warnings]
        return list(dict.fromkeys([*of_configs, *self.suite_warnings]))

    @property
    def pairs_to_trace(self) -> list[tuple[Arm, Arm]]:
        """These are each arm and its base, if reach is wanted and their sources differ."""
        if not self.options.reach or self.explain or self.calibrating:
            return []
        bases = (self.arms[index] for index in choose_bases(self.arm_labels, self.options))
        return [pair for pair in zip(self.arms, bases, strict=True) if differ_in_source(*pair)]

    @property
    def only_affected(self) -> bool:
        return asks_for_affected(self.suite.tests, self.options.tests)

    def build_name(self, arm: Arm) -> str:
        """Return the key of the arm's binary among the builds. A release may also need one."""
        if not arm.build:
            return str(arm.server)
        return "arm " + next(other.name for other in self.arms if other.binary == arm.binary)

    def _screening_rounds(self, hosts: int) -> int | None:
        # Each of several hosts would choose other suspects.
        is_possible = hosts == 1 and len(self.arms) > 1 and not (self.explain or self.calibrating)
        is_worthwhile = self.asked_to_screen or len(self.suite.tests) >= FEWEST_SCREENED_TESTS
        return self.options.screen if is_possible and is_worthwhile else None

    def plan(self, host: PreparedHost, rounds: list[int] | None = None, hosts: int = 1) -> Plan:
        """Return the plan of one of so many hosts. By default it runs all the rounds."""
        arms = [
            PlannedArm(
                id=self.arm_ids[index],
                name=arm.name,
                server=str(arm.server),
                build=self.build_name(arm),
                extension=self.arm_ids[index] if arm.extension else "",
                loads_extension=bool(arm.extension and not arm.extension.is_created_by_sql),
                initdb_args=(*locales.adopted(self.source, arm), *arm.initdb_args),
                twin=sum(arm.same_as(earlier) for earlier in self.arms[:index]),
                setups=tuple(setup.input.file for setup in arm.setups),
            )
            for index, arm in enumerate(self.arms)
        ]
        budget, screen = self.options.budget, self._screening_rounds(hosts)
        if screen or not rounds:
            rounds = list(range(1, (screen or 0) + self.most_rounds + 1))
        for_this_host = {
            "rounds": rounds,
            "hosts": hosts,
            "screen": screen,
            "budget": budget - _SECONDS_OUTSIDE_THE_RUNNER if budget else None,
            "calibration_rounds": self.options.rounds if self.calibrating else None,
        }
        # Decoding keeps only the options that PlanOptions declares.
        options = decode(PlanOptions, encode(self.options) | for_this_host)
        return Plan(arms=arms, options=options, suite=self.suite, host=host, explain=self.explain)


def _work_dir(request: Request) -> Path | None:
    text = request.options.work_dir
    if text and request.options.inventory and not text.startswith("/"):
        raise InputError(
            f"{request.origin('work_dir')}: {text} would be a directory of this machine",
            "give an absolute path on the inventory's hosts",
        )
    return request.path(text, "work_dir").absolute() if text else None


def _check_client(need: ClientNeed, arms: list[Arm]) -> None:
    """Refuse releases that are all too old. Only the host knows the version of other servers."""
    majors = [arm.server.major for arm in arms if arm.server.major]
    if len(majors) == len(arms) and max(majors) < need.major:
        raise InputError(
            f"{need.subject} needs {need.program} {need.major} or later, and the newest arm is "
            f"of {max(majors)}",
            f"add a newer arm, whose {need.program} is then used for all arms",
        )


def resolve(request: Request) -> Experiment:
    """Return the experiment that a request asks for, or refuse it."""
    options = with_defaults(request)
    spec = ENGINES[options.engine].spec
    resolved = spec.resolve_suite(replace(request, options=options))
    for definition in resolved.definitions.values():
        for name, value in definition.keys.config:
            check_asked(name, value, definition.origins.named("config"))
    arms = expand_arms(request, resolved)
    for need in resolved.client_needs:
        _check_client(need, arms)
    arms, notes = adopt(resolved.source, arms)
    if options.each_setting:
        arms = with_each_setting(request, arms)
    if options.precision and (len(arms) < 2 or (options.rounds or _MOST_ROUNDS) < 3):
        raise InputError(
            f"{request.origin('precision')}: an interval needs two arms and 3 rounds",
            "add an arm, or raise --rounds" if options.rounds else "add an arm",
        )
    warnings = (*request.warnings, *resolved.suite_warnings, *notes)
    profile, tests = spec.profiles(options.suite)[options.profile], len(resolved.suite.tests)
    sized = between_majors(request.options, resolved.options, profile, arms, tests)
    experiment = Experiment(
        **vars(replace(resolved, options=sized, suite_warnings=warnings)),
        arms=arms,
        asked_to_screen=request.options.screen is not None,
        out=request.path(options.out, "out") if options.out else None,
        work_dir=_work_dir(request),
        inventories=[request.path(text, "inventory") for text in options.inventory],
    )
    if experiment.only_affected and not experiment.pairs_to_trace:
        raise InputError(
            f"{request.named('tests')}: `affected` needs the reach of a patch, a second source or "
            "an extension",
            "add --patch or --extension" if options.reach else "name the tests",
        )
    return experiment
