"""One run of the role. Restoring is a run that wishes for nothing."""

from typing import Any

from . import boot, timers
from .files import Files, locate
from .kernel import Kernel, PretendKernel
from .knobs import Knobs
from .record import load
from .run import Run
from .systemd import Systemd
from .wishes import Wishes, read_wishes


def begin(root_text: str, state_dir: str, pretend: bool) -> Run:
    root, state = locate(root_text, state_dir)
    path = state / "tuning.json"
    kernel = PretendKernel(root) if pretend else Kernel(root)
    return Run(kernel, Systemd(root, pretend), Files(pretend), load(path, root), path)


def tune(run: Run, variables: dict[str, Any]) -> None:
    converge(run, read_wishes(variables, run.kernel))


def restore(run: Run) -> None:
    if run.record_path.exists():
        converge(run, Wishes())
    else:
        run.notices.append(f"There is no tuning to restore: {run.record_path} does not exist.")


def converge(run: Run, wishes: Wishes) -> None:
    """An earlier value is saved before its first change, and dropped only at the very end."""
    knobs = Knobs(run, wishes.items)
    knobs.converge()
    boot.converge(run, knobs.held)
    if wishes.quiet_timers:
        timers.quiet(run)
    else:
        timers.put_back(run)
    knobs.update_record()
    if run.record.earlier or run.record.timers:
        run.save()
        if run.recorded and not run.changes:
            run.change(f"record the tuning in {run.record_path}")
    elif run.files.remove(run.record_path):
        run.change(f"remove {run.record_path}")
