"""This module decides which snapshots come from the cache, and loads the others."""

import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path

from pgbenchctl.model.plan import PlannedArm, own_scripts
from pgbenchctl.model.schedule import ScheduleRecord, without_order
from pgbenchctl.model.suite.base import LOADED, SnapshotName
from pgbenchctl.model.units import GB
from pgbenchctl.runner.cluster.snapshots import Snapshot, Snapshots, duplicate, freeze
from pgbenchctl.runner.driver import Driver, Prepared
from pgbenchctl.runner.errors import blaming
from pgbenchctl.runner.loading.cache import SnapshotCache
from pgbenchctl.runner.loading.keys import arm_key, digest
from pgbenchctl.runner.loading.steps import dotted_settings, load_overrides, take_step
from pgbenchctl.runner.strategies import strategy_of

_USUAL_CACHE_BYTES = 10 * GB
# The tests use these snapshots of a lineage. The others are only steps on the way.
_Used = list[SnapshotName]


@dataclass(frozen=True)
class _Load:
    snapshot: Snapshot
    prepared: Prepared
    # If it came from the cache, it was loaded at this time.
    made: float | None = None


class Loads:
    """Loads has the snapshots of the arms that own their data. Its dicts are by the arm's id."""

    def __init__(self, driver: Driver) -> None:
        self._driver, self._plan, self._workspace = driver, driver.plan, driver.workspace
        plan, limit = driver.plan, driver.plan.options.snapshot_limit
        limit = _USUAL_CACHE_BYTES if limit is None else limit
        self._cache = SnapshotCache(Path(plan.host.cache_dir, "snapshots"), limit)
        self._keys: dict[tuple[str, SnapshotName], str] = {}
        if plan.host.cache_dir and limit and not plan.earlier:
            for arm in plan.data_owners:
                self._add_keys(arm)
        self._loads: dict[str, dict[SnapshotName, _Load]] = {arm.id: {} for arm in plan.data_owners}
        self._seconds = {arm.name: 0.0 for arm in plan.data_owners}
        # This counts each arm's load of each lineage.
        self._loaded = 0

    def _add_keys(self, arm: PlannedArm) -> None:
        driver, plan = self._driver, self._plan
        recipes = {name: driver.recipe(arm, name) for name in plan.snapshots}
        if not any(recipes.values()) or not (of_the_arm := arm_key(plan, self._workspace, arm)):
            return
        # A snapshot's record says which of these settings the user's SQL reads.
        dotted = sorted(dotted_settings(plan))
        common = load_overrides(plan, driver.setup_text), dotted, dotted and own_scripts(plan.suite)
        for name, recipe in recipes.items():
            if recipe:
                self._keys[arm.id, name] = digest(of_the_arm, common, name, recipe)

    @property
    def _load_count(self) -> int:
        return self._plan.loads * len(self._lineages())

    def _lineages(self) -> list[tuple[tuple[SnapshotName, ...], _Used]]:
        """Return each lineage as far as it is needed, with those of its snapshots that are used."""
        found = []
        for lineage in self._plan.suite.lineages:
            if used := [name for name in lineage if name in self._plan.snapshots]:
                found.append((lineage[: lineage.index(used[-1]) + 1], used))
        return found

    def _is_cached(self, arm: PlannedArm, used: _Used) -> bool:
        keys = [self._keys.get((arm.id, name)) for name in used]
        return all(key and self._cache.find(key) for key in keys)

    def share_left(self) -> float:
        """Return the share of all loads that is neither done nor in the cache."""
        left = sum(
            used[-1] not in self._loads[arm.id] and not self._is_cached(arm, used)
            for _, used in self._lineages()
            for arm in self._plan.data_owners
        )
        return left / self._load_count

    @property
    def share_loaded(self) -> float:
        return self._loaded / self._load_count

    def _place(self, arm: PlannedArm, name: SnapshotName) -> Path:
        return self._workspace.clusters / f"{arm.id}-{name}"

    def _forget(self, arm: PlannedArm, used: _Used) -> None:
        for name in used:
            if load := self._loads[arm.id].pop(name, None):
                shutil.rmtree(load.snapshot.data)
                self._cache.drop(self._keys[arm.id, name])

    def _take(self, arm: PlannedArm, used: _Used) -> bool:
        """Take all these snapshots from the cache, or none."""
        if not self._is_cached(arm, used):
            return False
        for name in used:
            place = self._place(arm, name)
            if not (entry := self._cache.take(self._keys[arm.id, name], place)):
                self._forget(arm, used)
                return False
            self._loads[arm.id][name] = _Load(Snapshot.at(place), entry.prepared, entry.made)
        return True

    def _load(self, arms: list[PlannedArm], lineage: tuple[SnapshotName, ...], used: _Used) -> None:
        """Load the lineage on these arms at once."""
        strategy, began = strategy_of(self._plan), time.monotonic()
        step = f"{strategy.load_verb} {' and '.join(arm.name for arm in arms)}"
        self._driver.journal.show_step(step, strategy.seconds_left(self.share_left()))
        clusters = [(arm, self._workspace.clusters / arm.id) for arm in arms]
        if used[-1] != self._plan.snapshots[-1]:
            clusters = [(arm, duplicate(self._workspace, empty)) for arm, empty in clusters]
        for name in lineage:
            outcomes = take_step(self._driver, clusters, name)
            if name not in used:
                continue
            for (arm, data), prepared in zip(clusters, outcomes, strict=True):
                place, keep = self._place(arm, name), name != used[-1]
                with blaming(arm):
                    snapshot = freeze(self._workspace, arm, data, place, keep=keep)
                self._loads[arm.id][name] = _Load(snapshot, prepared)
        self._loaded += len(arms)
        for arm in arms:
            self._seconds[arm.name] += time.monotonic() - began

    def _agree(self, used: _Used) -> bool:
        """Tell if all arms have the same rows. If not, a clock or chance may have shaped them."""
        for name in used:
            loaded = (loads[name].prepared for loads in self._loads.values())
            first, *others = [own.checksums for own in loaded if own.is_whole] or [{}]
            if any(without_order(other) != without_order(first) for other in others):
                return False
        return True

    def _keep(self, arm: PlannedArm, name: SnapshotName) -> None:
        key, load = self._keys.get((arm.id, name)), self._loads[arm.id][name]
        if key and load.prepared.is_whole:
            about = f"{self._plan.suite.name} ({name}) on {arm.name}"
            self._cache.keep(key, load.snapshot.data, load.prepared, about)

    def run(self, at_once: int) -> None:
        """Get all snapshots, and load at most so many arms side by side."""
        arms = self._plan.data_owners
        for lineage, used in self._lineages():
            cached = [arm for arm in arms if self._take(arm, used)]
            fresh = [arm for arm in arms if arm not in cached]
            for first in range(0, len(fresh), at_once):
                self._load(fresh[first : first + at_once], lineage, used)
            if self._agree(used):
                for arm in fresh:
                    for name in used:
                        self._keep(arm, name)
                continue
            # The arms' data differs, and the cache must not be the cause of that.
            for arm in cached:
                self._forget(arm, used)
                self._load([arm], lineage, used)
        self._adopt()

    def _adopt(self) -> None:
        """Tell the plan, the driver and the arms' records what the loads found."""
        plan, journal = self._plan, self._driver.journal
        all_loads = [load for loads in self._loads.values() for load in loads.values()]
        if size := max(load.prepared.data_bytes for load in all_loads):
            plan.record_data_bytes(size)
        for arm in plan.arms:
            used_settings: dict[str, str] = {}
            for name, load in self._loads[plan.data_owner(arm).id].items():
                self._driver.adopt(arm, name, load.prepared)
                used_settings |= load.prepared.settings_in_use
            if used_settings:
                record = journal.probed(arm.id)
                unused = [name for name in record.unused_settings if name not in used_settings]
                added = {
                    name: used_settings[name]
                    for name in used_settings
                    if name not in record.settings
                }
                record = replace(record, settings=record.settings | added, unused_settings=unused)
                journal.write(f"arms/{arm.id}.json", record)

    @property
    def snapshots(self) -> dict[str, Snapshots]:
        return {
            arm: {name: load.snapshot for name, load in loads.items()}
            for arm, loads in self._loads.items()
        }

    def recorded(self, record: ScheduleRecord) -> ScheduleRecord:
        """Return the record with what there is to say of the loads."""
        checksums: dict[SnapshotName, dict[str, dict[str, str]]] = {}
        cached_since: dict[str, float] = {}
        for arm in self._plan.data_owners:
            for name, load in self._loads[arm.id].items():
                if load.prepared.checksums:
                    checksums.setdefault(name, {})[arm.name] = load.prepared.checksums
                if load.made:
                    cached_since[arm.name] = min(load.made, cached_since.get(arm.name, load.made))
        return replace(
            record,
            data_bytes=self._plan.data_bytes,
            table_checksums={
                arm.name: without_order(checksums.get(LOADED, {}).get(arm.name, {}))
                for arm in self._plan.data_owners
            },
            snapshot_checksums=checksums,
            load_seconds=self._seconds,
            cached_since=cached_since,
        )
