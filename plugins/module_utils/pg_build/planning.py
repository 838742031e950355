"""This module turns the requested builds into trees, configure arguments and cache keys.

It compiles nothing.
"""

import base64
import itertools
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from ..bench_common import programs
from ..bench_common.errors import RefusedError
from . import hashes, packages, parts, patches, recipes, sources
from .cache import Cache
from .paths import LocalPaths, Paths, is_at_path, kind_of, source_name
from .reach import instrumenting
from .releases import Releases
from .store import Store

Json = dict[str, Any]

# A new number sets aside all cached trees and builds. Those before 2 may hold stale objects.
_CACHE_FORMAT = 2
_FIRST_MAJOR_WITH_ICU_BY_DEFAULT = 16
_FIRST_MAJOR_WITHOUT_GENERATED_FILES = 17
_BUILT_FROM = re.compile(r"(src|contrib|config)/.*|configure|GNUmakefile\.in|Makefile")
_MODULE = re.compile(r"(src/pl|contrib)/.*\.[chyl]")
# Ansible drops a task's result above 700,000 characters.
_LARGEST_DIFF_BYTES = 200_000


@dataclass(frozen=True)
class _Wanted:
    """A _Wanted is a requested build whose source has been read and patched."""

    build: Json
    kind: str
    recipe: recipes.Recipe
    source: sources.Source
    # These are the source's tree, and then the tree after each patch.
    trees: list[str]
    version: str
    is_instrumented: bool = False

    @property
    def name(self) -> str:
        return f"{self.build['name']}, instrumented" if self.is_instrumented else self.build["name"]

    @property
    def tree(self) -> str:
        return self.trees[-1]

    @property
    def major(self) -> int:
        return int(re.split(r"\D", self.version)[0])


def _to_instrument(wanted: list[_Wanted], described: dict[str, Json]) -> list[_Wanted]:
    """Return instrumented copies of each build and each of its `bases` that it differs from.

    Between major versions nearly every function changes, so such a pair is not worth compiling.
    """
    by_name = {each.name: each for each in wanted}
    names = set()
    for each in wanted:
        bases = [by_name[name] for name in each.build.get("bases") or [] if name in by_name]
        for base in bases:
            is_one_build = described[each.name]["key"] == described[base.name]["key"]
            if each.tree != base.tree and each.major == base.major and not is_one_build:
                names |= {each.name, base.name}
    return [
        replace(
            each,
            recipe=replace(each.recipe, cflags=[*each.recipe.cflags, *instrumenting.CFLAGS]),
            is_instrumented=True,
        )
        for each in wanted
        if each.name in names
    ]


def _matching(files: dict[str, str], pattern: re.Pattern[str]) -> dict[str, str]:
    return {path: entry for path, entry in files.items() if pattern.fullmatch(path)}


def _needs_bzip2(build: Json) -> bool:
    if build.get("tarball"):
        return str(build["tarball"]).endswith("2")
    # A release comes as a .tar.bz2 file.
    return bool(build.get("release"))


def _packages_to_read(builds: list[Json]) -> list[str]:
    """Return the packages that it takes to read and patch these builds' sources."""
    needed = ["git"]
    if any(map(_needs_bzip2, builds)):
        needed.append("bzip2")
    if any(build.get("patches") for build in builds):
        needed.append("patch")
    return needed


def _packages_to_compile(
    compilers: list[str], libraries: list[str], pregenerated: bool
) -> list[str]:
    needed = [name for name in compilers if re.fullmatch(r"(gcc|clang)(-\d+)?", name)]
    needed += ["make", "libc6-dev"]
    if not pregenerated:
        needed += packages.GENERATORS
    needed += libraries
    if set(libraries) - {"zlib1g-dev"}:
        needed.append("pkg-config")
    return needed


class Planner:
    def __init__(
        self,
        cache: Cache,
        store: Store,
        releases: Releases,
        installer: packages.Installer,
        paths: Paths | None = None,
    ) -> None:
        self._paths = paths or LocalPaths(store)
        self._cache = cache
        self._store = store
        self._releases = releases
        self._installer = installer
        # Each source is read once, so that all arms get the same state of a tree or a branch.
        self._sources: dict[str, sources.Source] = {}

    def _read_source(self, build: Json) -> sources.Source:
        if is_at_path(build):
            return self._paths.source(build)
        if kind_of(build) == "repository":
            return sources.from_commit(self._store, build["repository"], build.get("ref") or "HEAD")
        try:
            return self._releases.source(self._store, build["release"])
        except RefusedError as error:
            raise RefusedError(error.message, build.get("hint") or error.hint) from None

    def _patched(self, build: Json, tree: str) -> list[str]:
        trees, onto = [tree], source_name(build)
        for patch in map(self._paths.patch, build.get("patches") or []):
            trees.append(patches.apply(self._store, trees[-1], patch, onto))
            onto = f"{source_name(build)} after {patch.name}"
        return trees

    def _read(self, build: Json, recipe: recipes.Recipe) -> _Wanted:
        name = source_name(build)
        if name not in self._sources:
            self._sources[name] = self._read_source(build)
        source = self._sources[name]
        # This refuses a source that is not PostgreSQL's, before a patch can fail on it.
        sources.version_of(self._store, source.tree, name)
        trees = self._patched(build, source.tree)
        tree = trees[-1]
        version = sources.version_of(self._store, tree, name)
        edited = set(self._store.changed(source.committed_tree or source.tree, tree))
        if edited & {"configure.ac", "configure.in"} and "configure" not in edited:
            raise RefusedError(
                f"{build['name']} changes the source of configure but not configure itself, so "
                "the change would be left out of the build",
                "run autoconf, and include the new configure",
            )
        recipes.check_options(recipe, self._store.read(tree, "configure"), name)
        return _Wanted(build, kind_of(build), recipe, source, trees, version)

    def _with_generated_files(self, wanted: list[_Wanted]) -> list[_Wanted] | None:
        """Return the builds with the generated files that their tarballs ship, if those are valid.

        This is for a host that cannot get the generators. Either all builds use such files or none
        does, since two versions of bison write different parsers.
        """
        replacements = []
        for each in wanted:
            edited = self._store.changed(each.source.tree, each.tree)
            if (
                not each.source.tarball
                or each.major >= _FIRST_MAJOR_WITHOUT_GENERATED_FILES
                or any(_BUILT_FROM.fullmatch(path) and not path.endswith(".c") for path in edited)
            ):
                return None
            paths = self._paths if is_at_path(each.build) else LocalPaths(self._store)
            source = paths.tarball(each.source.tarball, with_generated=True)
            if "src/backend/parser/gram.c" not in self._store.entries(source.tree):
                return None
            replacements.append(
                replace(each, source=source, trees=self._patched(each.build, source.tree))
            )
        return replacements

    def _features(self, each: _Wanted, wanted: list[_Wanted]) -> dict[str, bool]:
        """Return which features are on. All builds whose version has one get the same default."""
        icu = (
            self._installer.can_install
            or any(other.major >= _FIRST_MAJOR_WITH_ICU_BY_DEFAULT for other in wanted)
            or bool(packages.library_version("libicu-dev"))
        )
        features = {}
        for name, (_, first_major) in packages.FEATURES.items():
            if each.major < first_major:
                continue
            default = icu if name == "icu" else True
            decided = each.recipe.decides(name)
            features[name] = default if decided is None else decided
        return features

    def _libraries(self, each: _Wanted, wanted: list[_Wanted]) -> list[str]:
        features = self._features(each, wanted)
        return [packages.FEATURES[name][0] for name, on in features.items() if on]

    def _source_record(self, each: _Wanted) -> Json:
        source = each.source
        return {
            "kind": each.kind,
            "location": each.build[each.kind],
            "ref": each.build.get("ref") or source.tag,
            "commit": source.commit,
            "commit_time": source.commit_time,
            "uncommitted_changes": source.committed_tree is not None,
            "tarball_sha256": source.sha256,
            "tree": source.tree,
        }

    def _uncommitted(self, source: sources.Source) -> str | None:
        """Return the uncommitted changes as a patch in base64, unless it is too large or binary."""
        if not source.committed_tree:
            return None
        diff = self._store.git("diff-tree", "-p", source.committed_tree, source.tree)
        usable = len(diff) <= _LARGEST_DIFF_BYTES and b"\nBinary files " not in diff
        return base64.b64encode(diff).decode() if usable else None

    def _client_changes(self, each: _Wanted) -> list[Json]:
        """Return the patches that change client code. Uncommitted changes count as one."""
        applied = map(self._paths.patch, each.build.get("patches") or [])
        steps = [
            (patch.name, patch.sha256, *trees)
            for patch, trees in zip(applied, itertools.pairwise(each.trees), strict=True)
        ]
        if committed := each.source.committed_tree:
            steps.append(("the uncommitted work", each.source.tree, committed, each.source.tree))
        changes = []
        for name, digest, before, after in steps:
            paths = self._store.changed(before, after)
            if clients := sorted(set(filter(None, map(parts.client_of, paths)))):
                server = any(map(parts.is_server, paths))
                changes.append({"name": name, "id": digest, "clients": clients, "server": server})
        return changes

    def _describe(self, each: _Wanted, wanted: list[_Wanted], pregenerated: bool) -> Json:
        recipe = each.recipe
        if recipe.cc[0] in self._installer.installed and not packages.is_present(recipe.cc[0]):
            # This is check mode, on a host that has no compiler yet.
            toolchain = recipes.Toolchain(recipe.cc, "", [])
        else:
            toolchain = recipes.probe(recipe, self._store.scratch)
        features = self._features(each, wanted)
        configure = recipes.configure_arguments(recipe, toolchain.cc, features, each.version)
        generators = [
            programs.text(programs.attempt(name, "--version").stdout) for name in ("bison", "flex")
        ]
        tools = hashes.short_key(
            _CACHE_FORMAT,
            configure,
            toolchain.identity,
            list(map(packages.library_version, self._libraries(each, wanted))),
            each.source.tree if pregenerated else generators,
        )
        files = self._store.entries(each.tree)
        key = hashes.short_key(tools, _matching(files, _BUILT_FROM))
        return {
            "name": each.name,
            "is_instrumented": each.is_instrumented,
            "cc": toolchain.cc[0],
            "prefix": str(self._cache.prefix(key)),
            "version": each.version,
            "cached": self._cache.has(key),
            "key": key,
            "tools": tools,
            "modules": hashes.short_key(_matching(files, _MODULE)),
            "clients": parts.client_keys(files),
            "client_changes": self._client_changes(each),
            "tree": each.tree,
            "source": self._source_record(each),
            "patches": [
                {"name": patch.name, "sha256": patch.sha256}
                for patch in map(self._paths.patch, each.build.get("patches") or [])
            ],
            "compiler": toolchain.version,
            "cflags": " ".join(recipe.cflags),
            "ldflags": " ".join(recipe.ldflags),
            "configure": configure,
        }

    def _missing(self, builds: list[Json]) -> list[Json]:
        """Return the builds that are left to compile, each once, if the disk has room for them."""
        by_key = {each["key"]: each for each in reversed(builds) if not each["cached"]}
        self._cache.check_room(len(by_key), len({each["tools"] for each in by_key.values()}))
        return [each for each in builds if by_key.get(each["key"]) is each]

    def _plan(self, builds: list[Json], presets: dict[str, dict[str, str]]) -> Json:
        if len({build["name"] for build in builds}) < len(builds):
            raise RefusedError("two builds have the same name")
        all_recipes = [recipes.read_recipe(build, presets) for build in builds]
        self._installer.ensure(_packages_to_read(builds))
        wanted = [
            self._read(build, recipe) for build, recipe in zip(builds, all_recipes, strict=True)
        ]
        uncommitted = {name: self._uncommitted(source) for name, source in self._sources.items()}

        pregenerated = False
        can_generate = self._installer.can_install or all(
            map(packages.is_present, packages.GENERATORS)
        )
        if not can_generate and (replacements := self._with_generated_files(wanted)):
            wanted = replacements
            pregenerated = True
        libraries = [name for each in wanted for name in self._libraries(each, wanted)]
        compilers = [recipe.cc[0] for recipe in all_recipes]
        self._installer.ensure(
            _packages_to_compile(compilers, libraries, pregenerated),
            compilers[0] if compilers else "cc",
        )
        described = {each.name: self._describe(each, wanted, pregenerated) for each in wanted}
        instrumented = []
        for each in _to_instrument(wanted, described):
            instrumented.append(self._describe(each, wanted, pregenerated))
            described[each.build["name"]]["instrumented"] = instrumented[-1]["prefix"]
        missing = self._missing([*described.values()])
        # A sweep can do without its instrumented builds.
        with suppress(RefusedError):
            missing = self._missing([*described.values(), *instrumented])
        by_prefix = {each["prefix"]: each for each in missing}
        missing = [
            each | {"instrumented_build": by_prefix[each["instrumented"]]}
            if each.get("instrumented") in by_prefix
            else each
            for each in missing
        ]
        return {
            "builds": described,
            "missing": missing,
            "uncommitted": {name: diff for name, diff in uncommitted.items() if diff},
        }

    def plan(self, builds: list[Json], presets: dict[str, dict[str, str]]) -> Json:
        """Plan the builds. Keep all the optional ones or none, so that they stay alike."""
        required = [build for build in builds if not build.get("optional")]
        if required != builds:
            with suppress(RefusedError):
                return self._plan(builds, presets)
        return self._plan(required, presets)
