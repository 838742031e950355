"""These types describe data that a user's setups load."""

from dataclasses import dataclass
from typing import Literal

from pgbenchctl.model.suite.base import LOADED, Dataset, SnapshotName, Suite


@dataclass(frozen=True)
class Input:
    """An Input is a file that loads the data, or that a setup or a test reads."""

    name: str
    kind: Literal["sql", "archive", "data"]
    # It has this name among the files that are shipped to the host.
    file: str
    # A setup that is not common runs only for the tests or the arms that name its file.
    common: bool = True


@dataclass(frozen=True, kw_only=True)
class Variant:
    """A Variant is the data of some tests: those at one point, or with one setup of their own."""

    snapshot: SnapshotName = LOADED
    # Messages call it by this. It is empty if the variant needs no name.
    label: str = ""
    # If this is set, pgbench's own tables are made at this scale before the setups run.
    scale: int | None
    variables: dict[str, str]
    # These are the files of the tests' own setups, which run after the common ones.
    setups: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class SetupData(Dataset):
    # This is the scale of the first variant.
    scale: int | None
    inputs: tuple[Input, ...]
    # The setups give their database these settings. The controller has put each into the arms'
    # configs, or left it out on purpose.
    settled: tuple[str, ...] = ()
    # A run of format 1 lists none.
    variants: tuple[Variant, ...] = ()


@dataclass(frozen=True, kw_only=True)
class OwnSuite(Suite):
    """An OwnSuite may run the user's own SQL, on the user's own data."""

    dataset: SetupData
    # These are the variables of the first variant.
    variables: dict[str, str]

    @property
    def variants(self) -> tuple[Variant, ...]:
        only = Variant(scale=self.dataset.scale, variables=self.variables)
        return self.dataset.variants or (only,)

    @property
    def lineages(self) -> list[tuple[SnapshotName, ...]]:
        return [(variant.snapshot,) for variant in self.variants]

    def variant(self, snapshot: SnapshotName) -> Variant:
        return next(variant for variant in self.variants if variant.snapshot == snapshot)

    def own_sql(self, test_name: str | None = None) -> dict[str, str]:
        """Return by name the text of the user's scripts or queries: all, or those of one test."""
        raise NotImplementedError

    def is_private(self, test_name: str) -> bool:
        """Return whether the test's statements hold values that no message may show."""
        return False
