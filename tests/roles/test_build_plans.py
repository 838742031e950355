"""The pg_build role up to the compile, with real git, patch and gcc on a miniature source tree."""

import hashlib
import http.server
import os
import shutil
import subprocess
import threading
from functools import partial
from pathlib import Path

import pytest

from plugins.module_utils.bench_common.errors import RefusedError
from plugins.module_utils.pg_build import packages, recipes
from plugins.module_utils.pg_build.cache import Cache
from plugins.module_utils.pg_build.planning import Planner
from plugins.module_utils.pg_build.releases import Releases
from plugins.module_utils.pg_build.store import Store
from tests.miniature import (
    CODE,
    PRESETS,
    git,
    needs_build_tools,
    pack,
    state_of,
    write_repository,
    write_tree,
)

pytestmark = needs_build_tools


@pytest.fixture
def repo(tmp_path):
    return write_repository(tmp_path / "my repo")


@pytest.fixture
def plan(tmp_path):
    def run(*builds, mirror="", tags="", can_install=True):
        cache = Cache(tmp_path / "cache")
        # It pretends, so these tests change nothing on this machine.
        installer = packages.Installer(allowed=False, pretend=True)
        installer.can_install = can_install
        named = [{"name": str(n), **build} for n, build in enumerate(builds)]
        with cache.locked():
            store = Store(cache.store, cache.scratch)
            releases = Releases(mirror, [cache.downloads], tags)
            return list(
                Planner(cache, store, releases, installer).plan(named, PRESETS)["builds"].values()
            )

    return run


def test_one_content_is_one_build_wherever_it_comes_from(plan, repo, tmp_path):
    (repo / "pgbenchctl-runs").mkdir()
    (repo / "pgbenchctl-runs/report.txt").touch()
    (repo / "src/backend/x.o").touch()
    (repo / ".git/info/exclude").write_text("*.o")
    builds = plan(
        {"repository": str(repo), "ref": "master"},
        {"repository": repo.as_uri(), "ref": "master"},
        {"tree": str(repo)},
        {"tarball": pack(repo, tmp_path / "pg.tar.bz2")},
    )
    assert len({build["key"] for build in builds}) == 1
    assert [build["source"]["commit"] for build in builds[:3]] == [
        git(repo, "rev-parse", "HEAD")
    ] * 3
    assert not builds[2]["source"]["uncommitted_changes"]


@pytest.mark.parametrize("change", ["edit", "new file", "deletion"])
def test_uncommitted_changes_count_and_the_repository_stays_as_it_was(plan, repo, change):
    file = repo / "src/backend" / ("new.c" if change == "new file" else "x.c")
    file.unlink() if change == "deletion" else file.write_text("int other;\n")
    before = state_of(repo)
    committed, dirty = plan({"repository": str(repo)}, {"tree": str(repo)})
    assert committed["key"] != dirty["key"]
    assert dirty["source"]["uncommitted_changes"]
    assert state_of(repo) == before


def test_flags_and_compilers_make_other_builds(plan, repo):
    variants = [{}, {"preset": "o3"}, {"ldflags": "-s"}, {"configure_args": "--enable-cassert"}]
    builds = plan(*({"tree": str(repo), **variant} for variant in [*variants, {"cflags": "-O3"}]))
    assert len({build["key"] for build in builds}) == 4
    assert builds[1]["key"] == builds[4]["key"]


def test_only_a_native_build_depends_on_the_cpu(plan, repo, monkeypatch):
    builds = [{"tree": str(repo), "preset": name} for name in ("o3", "o3_native")]
    here = plan(*builds)
    monkeypatch.setattr(recipes, "_cpu", lambda: "another model")
    assert [a["key"] == b["key"] for a, b in zip(here, plan(*builds), strict=True)] == [True, False]


def test_a_compiler_that_defaults_to_c23_is_held_back(plan, repo, tmp_path):
    wrapper = tmp_path / "new-gcc"
    wrapper.write_text('#!/bin/sh\nexec gcc -std=gnu2x "$@"\n')
    wrapper.chmod(0o755)
    (build,) = plan({"tree": str(repo), "cc": str(wrapper)})
    assert f"CC={wrapper} -std=gnu17" in build["configure"]


def test_versions_get_the_same_features_where_they_have_them(plan, tmp_path):
    trees = [{"tree": str(write_tree(tmp_path / v, v))} for v in ("13.1", "15.1", "19devel")]
    features = [
        [w for w in build["configure"] if w.startswith("--with-")] for build in plan(*trees)
    ]
    assert features[0] == ["--with-zlib", "--with-icu"]
    assert (
        features[2]
        == [*features[1], "--with-liburing"]
        == [*features[0], "--with-lz4", "--with-liburing"]
    )


@pytest.mark.parametrize(
    "command",
    [
        "git diff",
        "git diff --no-prefix",
        "git commit -qam second && git format-patch -1 --stdout && git reset -q HEAD~",
        "diff -c ../old/src/backend/x.c ./src/backend/x.c",
        'diff -u ../old/src/backend/x.c "$OLDPWD/new/src/backend/x.c"',
    ],
)
def test_kinds_of_diff_give_the_edited_tree(plan, repo, tmp_path, command):
    write_tree(tmp_path / "old")
    (tmp_path / "new").symlink_to(repo)
    (repo / "src/backend/x.c").write_text(CODE.replace("line_9", "edited"))
    git(repo, "config", "user.name", "test")
    git(repo, "config", "user.email", "test@example.org")
    subprocess.run(f"cd new && ({command}) > ../p.diff", shell=True, cwd=tmp_path)
    patched = {"repository": str(repo), "patches": [str(tmp_path / "p.diff")]}
    assert len({build["key"] for build in plan(patched, {"tree": str(repo)})}) == 1


def test_commits_in_one_file_apply_in_turn_and_their_messages_do_not(plan, repo, tmp_path):
    (repo / "src/backend/x.c").write_text(CODE.replace("line_25", "quoted"))
    quoted = "".join(f"    {line}\n" for line in git(repo, "diff").splitlines())
    (repo / "src/backend/x.c").write_text(CODE.replace("line_9", "edited"))
    git(repo, "commit", "-qam", f"Edit\n\nTo see it, use:\n\n{quoted}")
    git(repo, "mv", "src/backend/x.c", "src/backend/moved.c")
    git(repo, "commit", "-qm", "Move")
    (repo / "src/backend/configure").write_text("a new file with the name of one at the top\n")
    (repo / "src/backend/empty").touch()
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Add")
    (tmp_path / "p").write_text(git(repo, "format-patch", "-3", "--stdout"))
    patched = {"repository": str(repo), "ref": "HEAD~3", "patches": [str(tmp_path / "p")]}
    assert len({build["tree"] for build in plan(patched, {"tree": str(repo)})}) == 1


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("\n@@ -22", "\n\n@@ -22", "line 15: a stray line has cut this hunk off"),
        ("\n@@ -22", "\n+int by_hand;\n@@ -22", "line 14: this line is beyond the end of its hunk"),
        ("+int five", "+int\nfive", "line 5: this hunk does not have the lines"),
        ("diff --git", "Binary files a/x and b/x differ\ndiff --git", "a binary file"),
    ],
    ids=["blank line", "added line", "wrapped line", "binary"],
)
def test_a_damaged_patch_is_never_partly_applied(plan, repo, tmp_path, old, new, expected):
    (repo / "src/backend/x.c").write_text(CODE.replace("line_5;", "five;").replace("line_25", "b"))
    (tmp_path / "p").write_text(git(repo, "diff").replace(old, new))
    with pytest.raises(RefusedError, match=expected):
        plan({"repository": str(repo), "patches": [str(tmp_path / "p")]})


def test_configure_must_be_regenerated(plan, repo):
    (repo / "configure.ac").write_text("AC_CHECK_FUNCS(faster)")
    git(repo, "add", "-A")
    with pytest.raises(RefusedError, match="but not configure itself"):
        plan({"tree": str(repo)})


def test_a_patch_that_does_not_apply_is_refused_with_file_and_hunk(plan, repo, tmp_path):
    file, patch = repo / "src/backend/x.c", tmp_path / "0001.patch"
    file.write_text(CODE.replace("line_5;", "five;").replace("line_25", "other"))
    patch.write_text(git(repo, "diff") + "\n")
    build = {"tree": str(repo), "patches": [str(patch)]}
    with pytest.raises(RefusedError) as refusal:
        plan(build)
    assert "applied already" in refusal.value.hint
    # Only its context differs, which fuzz would pass over.
    file.write_text(CODE.replace("line_22", "moved"))
    with pytest.raises(RefusedError, match=r"(?s)0001\.patch does .*src/backend/x\.c: hunk 2, at"):
        plan(build)
    file.unlink()
    with pytest.raises(RefusedError, match=r"src/backend/x\.c: there is no such file"):
        plan(build)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        ({"ref": "mastr"}, "has no branch, tag or commit mastr"),
        ({"ref": "--all"}, "is not a branch"),
        ({"cflags": "-O2 $(touch x)"}, "make would hand it to a shell"),
        ({"cflags": "-Owhat"}, "cannot build a program"),
        ({"cc": "no-such-cc"}, "there is no compiler no-such-cc"),
        ({"configure_args": "--enable-casert"}, "has no option --enable-casert"),
        ({"configure_args": "--prefix=/usr"}, "--prefix=/usr is not allowed"),
        ({"configure_args": "COPT=-O3"}, "does not read COPT"),
        ({"preset": "o4"}, "unknown build o4"),
        ({"tree": "/"}, "needs exactly one of"),
    ],
)
def test_refusals(plan, repo, build, expected):
    with pytest.raises(RefusedError, match=expected):
        plan({"repository": str(repo), **build})


def test_what_is_missing_is_named_when_it_cannot_be_installed(plan, tmp_path, monkeypatch):
    missing = ("bison", "flex", "liburing-dev")
    monkeypatch.setattr(packages, "is_present", lambda name, *_: name not in missing)
    old, new = (pack(write_tree(tmp_path / v, v), tmp_path / f"{v}.tbz2") for v in ("15.1", "18.4"))
    with pytest.raises(RefusedError, match="needs bison, flex, liburing-dev,") as refusal:
        plan({"tarball": old}, {"tarball": new}, can_install=False)
    assert "--without-liburing" in refusal.value.hint
    # An old tarball brings its parser along, which is good until a patch changes the grammar.
    assert plan({"tarball": old}, can_install=False)[0]["version"] == "15.1"
    patch = tmp_path / "p"
    patch.write_text(
        "--- src/backend/parser/gram.y\n+++ src/backend/parser/gram.y\n@@ -1 +1 @@\n-rules\n+more\n"
    )
    with pytest.raises(RefusedError, match="needs bison, flex,"):
        plan({"tarball": old, "patches": [str(patch)]}, can_install=False)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for version in ("18beta1", "18.2", "18.10", "19beta2", "19rc1"):
        file = tmp_path / f"mirror/v{version}/postgresql-{version}.tar.bz2"
        pack(write_tree(tmp_path / version, version), file)
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        Path(f"{file}.sha256").write_text(f"{digest}  {file.name}\n")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_releases_are_downloaded_once(plan, mirror, tmp_path):
    wanted = [{"release": version} for version in ("18", "18.2", "19")]
    assert [build["version"] for build in plan(*wanted, mirror=mirror)] == [
        "18.10",
        "18.2",
        "19rc1",
    ]
    shutil.rmtree(tmp_path / "mirror")
    assert [build["version"] for build in plan(*wanted, mirror=mirror)] == [
        "18.10",
        "18.2",
        "19rc1",
    ]
    with pytest.raises(RefusedError, match=r"unknown version 18\.3"):
        plan({"release": "18.3"}, mirror=mirror)


def test_a_damaged_download_is_refused_and_not_kept(plan, mirror, tmp_path):
    os.truncate(tmp_path / "mirror/v18.2/postgresql-18.2.tar.bz2", 100)
    with pytest.raises(RefusedError, match="does not match its published checksum"):
        plan({"release": "18.2"}, mirror=mirror)
    assert not list((tmp_path / "cache").rglob("*.bz2*"))


def test_optional_builds_are_made_all_or_none(plan, mirror):
    needed, there = {"release": "19rc1"}, {"release": "18.2", "optional": True}
    assert [build["version"] for build in plan(needed, there, mirror=mirror)] == ["19rc1", "18.2"]
    gone = {"release": "18.3", "optional": True}
    assert [build["version"] for build in plan(needed, there, gone, mirror=mirror)] == ["19rc1"]
    with pytest.raises(RefusedError, match=r"unknown version 18\.3"):
        plan({"release": "18.3"}, there, mirror=mirror)


def test_a_beta_whose_tarball_is_gone_comes_from_its_tag(plan, mirror, repo):
    for version, tag in (("19beta1", "REL_19_BETA1"), ("18rc1", "REL_18_RC1")):
        git(write_tree(repo, version), "commit", "-qam", version)
        git(repo, "tag", "-am", version, tag)
    places = {"mirror": mirror, "tags": repo.as_uri()}
    wanted = [{"release": version} for version in ("19beta1", "18rc1", "19beta2")]
    builds = plan(*wanted, **places)
    assert [(build["version"], build["source"]["ref"]) for build in builds] == [
        ("19beta1", "REL_19_BETA1"),
        ("18rc1", "REL_18_RC1"),
        ("19beta2", None),
    ]
    with pytest.raises(RefusedError, match=r"(?s)unknown version 19beta9.*fetch REL_19_BETA9"):
        plan({"release": "19beta9"}, **places)
    shutil.rmtree(repo)
    assert plan(*wanted, **places) == builds


@pytest.mark.parametrize("server_filters", ["true", "false"])
def test_a_url_takes_a_short_commit_id_or_an_ancestor(plan, repo, server_filters):
    git(repo, "config", "uploadpack.allowFilter", server_filters)
    first = git(repo, "rev-parse", "HEAD")
    git(write_tree(repo, "19devel"), "commit", "-qam", "second")
    builds = plan(*({"repository": repo.as_uri(), "ref": ref} for ref in (first[:7], "master~1")))
    assert {(build["source"]["commit"], build["version"]) for build in builds} == {(first, "18.4")}
    with pytest.raises(RefusedError, match="has no commit 0000000"):
        plan({"repository": repo.as_uri(), "ref": "0000000"})


def test_only_early_12_and_13_get_true_from_icu(plan, tmp_path):
    early, late = ["12.0", "12.5", "13beta2", "13.1", "14devel"], ["12.6", "12.10", "13.10", "14.0"]
    trees = [{"tree": str(write_tree(tmp_path / v, v))} for v in early + late]
    flag = "-DU_DEFINE_FALSE_AND_TRUE=1"
    got = [build["version"] for build in plan(*trees) if f"CPPFLAGS={flag}" in build["configure"]]
    assert got == early
    (own,) = plan({**trees[0], "configure_args": "CPPFLAGS=-DMINE"})
    assert [w for w in own["configure"] if "CPPFLAGS" in w] == [f"CPPFLAGS=-DMINE {flag}"]


def test_a_variable_of_configure_may_have_digits(plan, repo):
    (build,) = plan({"tree": str(repo), "configure_args": "LZ4_CFLAGS='-I/opt/lz4 -DX'"})
    assert "LZ4_CFLAGS=-I/opt/lz4 -DX" in build["configure"]


def test_each_patch_to_client_code_is_recorded(plan, repo, tmp_path):
    series = {
        "server": ["src/backend/y.c", "src/bin/initdb/initdb.c", "src/bin/psql/t/001.pl"],
        "clients": ["src/interfaces/libpq/fe-exec.c", "src/bin/pgbench/p.c", "src/test/x.c"],
        "both": ["src/bin/psql/describe.c", "src/common/string.c"],
    }
    for name, paths in series.items():
        for path in paths:
            (repo / path).parent.mkdir(parents=True, exist_ok=True)
            (repo / path).write_text("int changed;\n")
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", name)
        (tmp_path / name).write_text(git(repo, "format-patch", "-1", "--stdout"))
    (repo / "src/bin/pgbench/p.c").write_text("int again;\n")
    patches = [str(tmp_path / name) for name in series]
    builds = plan(
        {"repository": str(repo), "ref": "HEAD~3", "patches": patches}, {"tree": str(repo)}
    )
    patched, dirty = (
        [
            (change["name"], change["clients"], change["server"])
            for change in build["client_changes"]
        ]
        for build in builds
    )
    assert patched == [("clients", ["libpq", "pgbench"], False), ("both", ["psql"], True)]
    assert dirty == [("the uncommitted work", ["pgbench"], False)]
    before, after = (build["clients"] for build in builds)
    assert [name for name in before if before[name] != after[name]] == ["pgbench"]
