"""This makes the thousands of short-lived Pythons that the tests start cheaper.

They run the same code. What each would parse anew is kept, by the hash of its text.
"""
# Importing pathlib would slow each start.
# ruff: noqa: PTH103, PTH105, PTH123, PTH211

import atexit
import gc
import marshal
import os
import sys
import zipimport
from _imp import _fix_co_filename, source_hash

CACHE = f"{__file__.rpartition('/')[0]}/__pycache__"


def parsed_once(text, parse):
    file = f"{CACHE}/{source_hash(0, text).hex()}.{sys.implementation.cache_tag}.parsed"
    try:
        with open(file, "rb") as stored:
            return marshal.loads(stored.read())
    except OSError:
        result = parse()
    try:
        content = marshal.dumps(result)
        with open(f"{file}.{os.getpid()}", "wb") as partial:
            partial.write(content)
        os.replace(partial.name, file)
    except (OSError, ValueError):
        pass
    return result


def compile_source(path, source, *rest, original=zipimport._compile_source):
    """Ansible's modules and the runner come in zips, whose files Python compiles twice a start."""
    code = parsed_once(source, lambda: original(path, source, *rest))
    _fix_co_filename(code, path)
    return code


def keep_ansibles_tables():
    """Parse Ansible's settings and its redirects of plugins only once. They are large files."""
    import yaml

    def load(stream, Loader, original=yaml.load):
        if Loader.__name__ in ("CBaseLoader", "CSafeLoader"):
            stream = stream.read() if hasattr(stream, "read") else stream
            if isinstance(stream, bytes) and len(stream) > 50_000:
                return parsed_once(stream, lambda: original(stream, Loader))
        return original(stream, Loader)

    yaml.load = load


def keep_ansibles_modules(shared):
    """Let playbooks share the modules that Ansible packs. It keeps them for one playbook only."""
    import tempfile

    def mkdtemp(suffix=None, prefix=None, dir=None, original=tempfile.mkdtemp):
        directory = original(suffix, prefix, dir)
        if isinstance(prefix, str) and prefix.startswith("ansible-local-"):
            # Another Python has another release of Ansible.
            modules = f"{shared}/modules-{sys.implementation.cache_tag}"
            os.makedirs(modules, mode=0o700, exist_ok=True)
            os.symlink(modules, f"{directory}/ansiballz_cache")
        return directory

    tempfile.mkdtemp = mkdtemp


# Imports make many objects and little garbage.
gc.set_threshold(200_000)
# This skips the collection of garbage at exit.
atexit.register(gc.freeze)
zipimport._compile_source = compile_source
if any("bin/ansible" in word or "ansible-playbook" in word for word in sys.orig_argv[:4]):
    keep_ansibles_tables()
    if "PGBENCHCTL_TEST_SHARED" in os.environ:
        keep_ansibles_modules(os.environ["PGBENCHCTL_TEST_SHARED"])
    # The roles' modules, and so the runner, then have the oldest Python that a host may have.
    python = os.environ.get("PGBENCHCTL_TEST_HOST_PYTHON")
    if python and any(word.endswith("/inventory/local.yml") for word in sys.argv):
        sys.argv.insert(1, f"--extra-vars=ansible_python_interpreter={python}")
