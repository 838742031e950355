"""This package gives the arms the locale and settings of the database that a setup describes."""

from dataclasses import dataclass

from pgbenchctl.engines.spec import SourceDatabase, StatedSetting
from pgbenchctl.experiment.adoption import locales, settings
from pgbenchctl.experiment.arms import Arm
from pgbenchctl.model.warning import RunWarning, WarningCode


@dataclass(frozen=True)
class Adoption:
    # Both are by the arm's name. The options come before the arm's own, and the settings after.
    initdb_args: dict[str, tuple[str, ...]]
    settings: dict[str, dict[str, StatedSetting]]
    warnings: list[RunWarning]


def adopt(source: SourceDatabase, arms: list[Arm]) -> Adoption:
    initdb_args = {arm.name: locales.adopted(source, arm) for arm in arms}
    choice = settings.choose(source.settings)
    adopted = {arm.name: settings.adopted(choice, arm, arms) for arm in arms}
    sentences = [
        *locales.sentences(source, arms),
        *settings.sentences(choice, adopted),
        *source.remarks,
    ]
    warnings = [RunWarning(WarningCode.DUMP_ADOPTED, " ".join(sentences))] if sentences else []
    return Adoption(initdb_args, adopted, warnings)
