"""Input that is refused before Ansible is called."""

import subprocess
import sys

import pytest

from pgbenchctl.cli import main


@pytest.fixture
def refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        before = sorted(tmp_path.rglob("*"))
        assert main(list(words)) == 2
        assert sorted(tmp_path.rglob("*")) == before
        out, err = capsys.readouterr()
        assert out == ""
        return err

    return run


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("swep", "did you mean sweep?"),
        ("sweep", "no server was given"),
        ("provision", "add -i INVENTORY"),
        ("provision -i absent.yml", "--inventory: cannot read absent.yml"),
        ("provision -i . --tags storage,tunning", "there is no tag 'tunning'"),
        ("provision -i . --restore --tags tuning", "takes no --tags"),
        ("sweep 18 --engine sysbench --cpu 1", "that engine pins nothing"),
        ("sweep 18 --limit a", "--limit needs an inventory"),
        ("sweep 18 -i . --work-dir work", "absolute path on the inventory's hosts"),
        ("sweep 18 -i . -e @absent.yml", "--extra-vars: cannot read absent.yml"),
        ("sweep 18 --wait-for-host soon", "write a time"),
        *((f"{verb} .", "has no run.json") for verb in ("status", "resume", "cancel")),
        ("sweep 18 --row 5", "unrecognized arguments: --row"),
        ("sweep latest", "unknown server latest"),
        ("sweep ../postgres@master", "there is no repository ../postgres"),
        ("sweep https://me:secret@example.org/pg.git@master", "holds a credential"),
        ("sweep 18 --build o3_natve", "did you mean o3_native"),
        ("sweep . --build o3", ". is an installed server, so it cannot be built"),
        ("sweep 18 --patch gone.patch", "cannot read gone.patch"),
        ("sweep 18 --patch .", "holds no patch"),
        ("sweep 18 --script gone.sql@2", "cannot read gone.sql"),
        ("sweep 18 --setup x.sql", "--setup does not go with the suite sysbench32"),
        ("sweep 18 --suite pgbench --tables 2", "--tables does not go with the suite pgbench"),
        ("sweep 18 --suite pgbench --engine native", "--engine does not go"),
        ("sweep 18 --suite pgbench --data x.csv", "add --setup"),
        ("sweep 18 --suite pgbench --define 1x", "--define: write each as NAME=VALUE"),
        ("sweep 18 --build def --build o3 --within build", "no two arms have the same build"),
        ("sweep 18 --tests point-qeury", "did you mean point-query"),
        ("sweep 18 --suite tpcc", "choose from sysbench32, sysbench42"),
        ("sweep 18 --config a3", "the presets are default, a1, a2, x10a, x10b"),
        ("sweep 18 --rows lots", "--rows: cannot use 'lots'"),
        ("sweep 18 --clients 0", "--clients: cannot use"),
        ("sweep 18 --seconds nan", "--seconds: cannot use"),
        ("sweep 18 --margin 2", "such as 2%"),
        ("sweep 18 --set work_mem", "--set: write each as NAME=VALUE"),
        ("sweep 18 --set include=/etc/x", "not the name of a setting"),
        ("sweep 18 --vary port=1 --vary port=2", "--vary: port cannot be set"),
        ("sweep 17 18 --base 19", "no arm is named 19"),
        ("sweep -f gone.yml", "cannot read gone.yml"),
        ("report .", "has no run.json"),
    ],
)
def test_flags(refused, command, expected):
    assert expected in refused(*command.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "servers: [18]\nronds: 3",
            "e.yml, line 2: unknown key ronds\n  hint: did you mean rounds",
        ),
        (
            "arms:\n- server: 18\n- sever: 17",
            "line 3: unknown key sever\n  hint: did you mean server",
        ),
        ("arms:\n- name: x", "line 2: server is missing"),
        ("arms: [18]", "should be a mapping"),
        ("arms: [{name: a, server: 17}, {name: a, server: 18}]", "2 arms are named a"),
        ("servers: 18\nrows: 1k\nrows: 2k", "line 3: rows is given twice"),
        ("servers: 18\nset: {jit: [on, off]}", "line 2: set: jit is given two values"),
        ("arms: [{server: 18, set: {a: 1}}]\nvary: {a: [2, 3]}", "its own value for vary a"),
        ("servers: 18\nprepared: maybe", "line 2: prepared: cannot use 'maybe'"),
        ("servers:\n\t- 18", "indent with spaces"),
        ("servers: &a [*a]", "nested too deeply"),
        ("", "not an experiment file"),
    ],
)
def test_experiment_files(refused, tmp_path, text, expected):
    (tmp_path / "e.yml").write_text(text)
    assert expected in refused("sweep", "-f", "e.yml")


@pytest.mark.parametrize("flag", ["--config=a2", "--set=jit=on"])
def test_a_flag_that_an_arm_would_overrule(refused, tmp_path, flag):
    (tmp_path / "e.yml").write_text("arms: [{server: 18, config: a1, set: {jit: off}}]")
    assert "line 1: this arm has its own value for --" in refused("sweep", "-f", "e.yml", flag)


def test_an_out_that_holds_something(refused, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "already holds something" in refused("sweep", "18", "--out", ".")
    assert "already holds something" in refused("sweep", "18", "--out", "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_macos_loads_and_refuses_a_local_sweep(refused, monkeypatch):
    import pgbenchctl.cli.sweep  # noqa: F401 - libraries look at the platform as they load

    monkeypatch.setattr(sys, "platform", "darwin")
    assert "hint: run the sweep on a Linux host" in refused("sweep", "17", "18")


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_the_controller_loads_nothing_that_needs_linux():
    loaded = modules_after("import pgbenchctl.cli.sweep, pgbenchctl.cli.report")
    assert "pgbenchctl.hosts.fleet" in loaded
    assert not loaded & {
        "pgbenchctl.runner.host.processes",
        "pgbenchctl.runner.host.facts",
        "ansible",
    }


def test_help_loads_no_heavy_library():
    code = "from pgbenchctl.cli import main\ntry: main(['sweep', '-h'])\nexcept SystemExit: pass"
    assert not modules_after(code) & {"scipy", "pydantic", "rich", "yaml", "ansible_runner"}
