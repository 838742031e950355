"""These errors end a task, with a message and a hint for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule


class TaskError(Exception):
    """The task failed, for a reason that the message explains."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class RefusedError(TaskError):
    """The request or the host is unfit, and the work has not begun."""


@contextmanager
def reporting_errors(module: AnsibleModule) -> Iterator[None]:
    """Turn an error in the block into the module's failure."""
    try:
        yield
    except TaskError as error:
        refused = isinstance(error, RefusedError)
        module.fail_json(msg=error.message, hint=error.hint, refused=refused, explained=True)
    except OSError as error:
        module.fail_json(msg=str(error), hint="mend that on the host, and try again")


@contextmanager
def refusing_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RefusedError(f"cannot read {path}: {error.strerror}") from None
