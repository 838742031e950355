"""This package gives the arms the locale and settings of the database that a setup describes."""

from dataclasses import dataclass

from pgbenchctl.experiment.adoption import locales, settings
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.model.warning import RunWarning, WarningCode
from pgbenchctl.parsing.pgconf import Setting
from pgbenchctl.suites.setups.model import SourceDatabase, StatedSetting


@dataclass(frozen=True)
class _AdoptingArm(Arm):
    # A run does not store these with its arms, since a repeat takes them from the setups again.
    adopted: dict[str, Setting]

    @property
    def settings(self) -> dict[str, Setting]:
        return super().settings | self.adopted


def _adopting(arm: Arm, stated: dict[str, StatedSetting]) -> Arm:
    adopted = {name: Setting(setting.value, setting.origin) for name, setting in stated.items()}
    return _AdoptingArm(**vars(arm), adopted=adopted) if adopted else arm


def adopt(source: SourceDatabase, arms: list[Arm]) -> tuple[list[Arm], list[RunWarning]]:
    """Return the arms with the source's settings, and a note on all that is adopted or not."""
    choice = settings.choose(source.settings)
    adopted = {arm.name: settings.adopted(choice, arm, arms) for arm in arms}
    sentences = [
        *locales.sentences(source, arms),
        *settings.sentences(choice, adopted),
        *source.remarks,
    ]
    warnings = [RunWarning(WarningCode.DUMP_ADOPTED, " ".join(sentences))] if sentences else []
    return [_adopting(arm, adopted[arm.name]) for arm in arms], warnings
