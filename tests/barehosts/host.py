"""A test host, and what a test can do to it."""

import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.system import need

from .network import connected_namespace, wait_for_port
from .pristine import pristine_root
from .programs import output, tethered
from .settings import inventory_variables, write_settings

RECIPE = Path(__file__).with_name("bootstrap.sh")
BOOT = Path(__file__).with_name("boot.sh")
NAMESPACES = ("--mount", "--pid", "--ipc", "--uts")
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LC_ALL": "C.UTF-8"}
PROGRAMS = {
    "debootstrap": "debootstrap",
    "ip": "iproute2",
    "ssh": "openssh-client",
    "tinyproxy": "tinyproxy-bin",
}


class Host:
    def __init__(self, name, pristine, folder, link, devices):
        self.name = name
        self.address = link.address
        self.folder = folder
        self.variables = inventory_variables(folder, link.address, link.proxy)
        self._link = link
        self._boot_arguments = (
            name,
            pristine,
            folder,
            *(Path(device).resolve() for device in devices),
        )
        self._launcher = self._init = self._sshd = None

    def boot(self):
        """With the link up, and with the files, address and keys that it had before."""
        assert not self._launcher, f"{self.name} is on"
        self.restore_link()
        log = self.folder / "console.log"
        command = (*self._link.enter, "unshare", *NAMESPACES, "--kill-child", "sh", BOOT)
        with log.open("w") as console:
            self._launcher = tethered(
                *command, *self._boot_arguments, stderr=console, env=ENVIRONMENT, umask=0o022
            )
        if self._launcher.stdout.readline() != "up\n":
            raise RuntimeError(f"{self.name} did not boot:\n{log.read_text()}")
        (self._init,) = psutil.Process(self._launcher.pid).children()
        (self._sshd,) = self._init.children()
        wait_for_port(self.address, 22, log)
        # The connection that found sshd listening must not show among the host's processes.
        psutil.wait_procs(self._sshd.children(recursive=True), timeout=5)

    def power_off(self):
        """When process 1 ends, the kernel kills all the others, and their mounts go with them."""
        if self._launcher:
            self._launcher.communicate(timeout=120)
        self._launcher = self._init = self._sshd = None

    def cut_link(self):
        self._link.cut()

    def restore_link(self):
        self._link.restore()

    @property
    def _pid(self):
        assert self._init, f"{self.name} is off"
        return self._init.pid

    def run(self, shell_text, check=True):
        """As root, and not over the network. Returns the standard output."""
        enter = ("nsenter", "--target", self._pid, "--net", *NAMESPACES)
        return output(*enter, "sh", "-c", shell_text, check=check, env=ENVIRONMENT, umask=0o022)

    def path(self, inside):
        """Good until power-off. Mind that an absolute symbolic link leads out of the host."""
        return Path(f"/proc/{self._pid}/root") / str(inside).lstrip("/")

    def processes(self):
        """All but process 1 and the listening sshd."""
        if not self._init:
            return []
        namespace = Path(f"/proc/{self._pid}/ns/pid").readlink()
        found = []
        for pid in set(psutil.pids()) - {self._pid, self._sshd.pid}:
            with suppress(OSError, psutil.NoSuchProcess):
                if Path(f"/proc/{pid}/ns/pid").readlink() == namespace:
                    found.append(psutil.Process(pid))
        return found


@contextmanager
def bare_host(name, devices=(), like=None):
    """A running host with these block devices. It starts with a copy of the files of `like`."""
    need(PROGRAMS)
    pristine = pristine_root(RECIPE)
    with tempfile.TemporaryDirectory(prefix="pgbenchctl-host-") as temporary:
        folder = Path(temporary)
        if like:
            output("cp", "--archive", "--reflink=auto", like.folder / "files", folder)
        with connected_namespace(folder) as link:
            write_settings(name, link.address, folder, pristine)
            host = Host(name, pristine, folder, link, devices)
            try:
                host.boot()
                yield host
            finally:
                try:
                    # So that ssh's shared connections hear of the end, and exit.
                    host.restore_link()
                finally:
                    host.power_off()


def write_inventory(path, hosts, **group_variables):
    group = {"hosts": {host.name: host.variables for host in hosts}, "vars": group_variables}
    Path(path).write_text(yaml.safe_dump({"pgbench_hosts": group}))
    return path
