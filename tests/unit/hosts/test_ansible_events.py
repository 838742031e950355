"""What the controller makes of Ansible's events depends on their data, not on the tasks' names."""

import pytest

from pgbenchctl.control.bisection import is_to_blame
from pgbenchctl.control.conclusion import HostFailure
from pgbenchctl.hosts.events import Listener
from pgbenchctl.model.status import State, Status

COMMIT = "0123456789ab"


def error_of(result, action="command"):
    listener = Listener(print, print, echo=False)
    data = {"host": "one", "task": "Do something", "task_action": action, "res": result}
    listener({"event": "runner_on_failed", "event_data": data})
    return listener.outcome.errors["one"]


@pytest.mark.parametrize(
    ("action", "seconds", "end", "is_shown"),
    [
        ("include_role", 5, None, False),
        ("copy", 5, None, True),
        ("copy", 5, ("runner_on_skipped", {}), False),
        ("copy", 0, ("runner_on_ok", {"changed": False}), False),
        ("copy", 0, ("runner_on_ok", {"changed": True}), True),
    ],
)
def test_only_tasks_that_do_something_are_shown(monkeypatch, action, seconds, end, is_shown):
    shown = []
    listener = Listener(shown.append, print, echo=False)
    data = {"task": "Run it", "task_action": f"ansible.builtin.{action}", "host": "one"}
    monkeypatch.setattr("time.monotonic", lambda: 100)
    listener({"event": "playbook_on_task_start", "event_data": data})
    if end:
        listener({"event": end[0], "event_data": data | {"res": end[1]}})
    monkeypatch.setattr("time.monotonic", lambda: 100 + seconds)
    listener.look()
    listener.look()
    assert shown == ["run it"] * is_shown


def test_an_assertion_is_a_refusal_with_a_hint():
    error = error_of({"msg": ["it is wrong\n", "put it right"]}, "ansible.builtin.assert")
    assert (error.message, error.hint, error.exit_status) == ("it is wrong", "put it right", 2)


def test_a_variable_that_fails_validation_is_refused():
    result = {"msg": "not a number"}
    assert error_of(result, "ansible.builtin.validate_argument_spec").exit_status == 2
    assert error_of(result).exit_status == 3


@pytest.mark.parametrize(
    ("result", "blamed", "exit_status"),
    [
        ({"msg": f"arm {COMMIT} does not compile", "explained": True}, True, 3),
        ({"msg": f"a.patch fails on pg@{COMMIT}", "explained": True, "refused": True}, True, 2),
        ({"msg": f"arm {COMMIT}: cc1: No space left on device", "explained": True}, False, 3),
        ({"msg": f"arm {COMMIT}: Killed signal terminated cc1", "explained": True}, False, 3),
        ({"msg": "cannot fetch the repository", "explained": True, "refused": True}, False, 2),
        ({"msg": f"the module crashed on {COMMIT}"}, False, 3),
    ],
)
def test_a_commit_is_blamed_only_for_its_own_build(result, blamed, exit_status):
    error = error_of(result, "pg_build_compile")
    assert (is_to_blame(COMMIT, error), error.exit_status) == (blamed, exit_status)


@pytest.mark.parametrize(
    ("failed_arm", "host_at_fault", "blamed"),
    [(COMMIT, False, True), (COMMIT, True, False), ("other", False, False), (None, None, False)],
)
def test_a_commit_is_blamed_for_a_run_only_if_the_status_says_so(failed_arm, host_at_fault, blamed):
    status = Status(State.FAILED, failed_arm=failed_arm, host_at_fault=host_at_fault)
    assert is_to_blame(COMMIT, HostFailure(f"about {COMMIT}", None, status)) == blamed
