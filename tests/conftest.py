import gc
import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests import sharing

_FIRST = (
    # These take longest. Started last, they would keep one process busy while the others idle.
    "tests/remote/",
    "tests/end_to_end/test_compiling.py",
    # This installs the releases while the source is fetched.
    "tests/end_to_end/test_main_job.py",
    # These start no servers, and so leave more of the CPUs to the compiler.
    "tests/roles/test_lint.py",
    "tests/unit/analysis/test_simulations.py",
    "tests/roles/test_storage",
    "tests/roles/test_wipe_consent.py",
    "tests/pages/",
    # The other slow tests come next. Those not listed are quick, and fill the gaps at the end.
    "tests/end_to_end/",
    "tests/roles/",
)

# These are for every Python that the tests start.
os.environ["PYTHONPATH"] = str(Path(__file__).with_name("quick_start"))
# OpenBLAS's threads spin for a while after each import of SciPy.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Each of the suite's processes counts as a host, so that none waits for another's sweeps.
os.environ["PGBENCHCTL_TEST_HOST"] = f"-tests-{os.getpid()}"
gc.set_threshold(200_000)

# nohup and `&` ignore these signals, and the commands that tests interrupt would inherit that. A
# handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Make the shared directory, unless this is one of xdist's workers and inherits it."""
    if sharing.VARIABLE not in os.environ:
        directory = tempfile.TemporaryDirectory(prefix="pgbenchctl-shared-")
        config.add_cleanup(directory.cleanup)
        Path(directory.name).chmod(0o755)
        os.environ[sharing.VARIABLE] = directory.name


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def rank(item):
        ranks = (rank for rank, start in enumerate(_FIRST) if item.nodeid.startswith(start))
        return next(ranks, len(_FIRST)), not item.get_closest_marker("slow")

    items.sort(key=rank)


def pytest_make_parametrize_id(val, argname):
    """Keep bytes out of names. gzip's hold the time, and xdist's workers must agree on names."""
    return argname if isinstance(val, bytes) else None
