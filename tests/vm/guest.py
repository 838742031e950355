"""A guest is a test host that really boots, under QEMU without KVM, with two NVMe disks."""

import hashlib
import shlex
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.barehosts.network import start_proxy
from tests.barehosts.pristine import pristine_root
from tests.barehosts.programs import output, tethered
from tests.barehosts.settings import inventory_variables, ssh_options, write_settings
from tests.processes import eventually
from tests.system import need

RECIPE = Path(__file__).with_name("root.sh")
PROGRAMS = {
    "mmdebstrap": "mmdebstrap",
    "qemu-system-x86_64": "qemu-system-x86",
    "socat": "socat",
    "ssh": "openssh-client",
    "tinyproxy": "tinyproxy-bin",
}
LOOPBACK = "127.0.0.1"
# QEMU passes this address on to the proxy. The guest reaches nothing else.
PROXY = "10.0.2.100:3128"
SERIALS = ("FIRST", "SECOND")
# It has two sockets, each with its own memory and one core of two threads.
MACHINE = """
    -accel tcg,thread=single -cpu Nehalem -smp 4,sockets=2,cores=1,threads=2 -m 4G
    -object memory-backend-ram,id=m0,size=2G -numa node,nodeid=0,cpus=0-1,memdev=m0
    -object memory-backend-ram,id=m1,size=2G -numa node,nodeid=1,cpus=2-3,memdev=m1
    -nodefaults -display none -no-reboot"""


def by_id(serial):
    return f"/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_{serial}"


def _free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


class Guest:
    def __init__(self, name, folder, pristine, multipath):
        self.name, self.folder = name, folder
        self.ssh_port, self.proxy_port = _free_port(), _free_port()
        self.variables = inventory_variables(folder, LOOPBACK, f"http://{PROXY}")
        self.variables |= {"ansible_port": self.ssh_port, "ansible_timeout": 60}
        self._pristine, self._multipath = pristine, multipath
        self._qemu = None

    def make_disks(self):
        root = self.folder / "root"
        write_settings(self.name, f"[{LOOPBACK}]:{self.ssh_port}", self.folder, self._pristine)
        output("cp", "--archive", "--link", self._pristine, root)
        # A file is replaced, not written to, since it is a link to the pristine one.
        output("cp", "--archive", "--remove-destination", f"{self.folder}/files/.", root)
        output("mkfs.ext4", "-q", "-d", root, self.disk("root"), "8G")
        for serial in SERIALS:
            output("truncate", "--size=3G", self.disk(serial))

    def disk(self, serial):
        return self.folder / f"{serial}.img"

    def digest(self, serial):
        self.run("sync")
        with self.disk(serial).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _nvme(self, serial):
        words = ["-drive", f"file={self.disk(serial)},format=raw,if=none,id={serial},discard=unmap"]
        if not self._multipath:
            return [*words, "-device", f"nvme,serial={serial},drive={serial}"]
        words += ["-device", f"nvme-subsys,id=subsystem-{serial},nqn={serial}"]
        words += ["-device", f"nvme,serial={serial},subsys=subsystem-{serial},id=bus-{serial}"]
        return [*words, "-device", f"nvme-ns,drive={serial},bus=bus-{serial},shared=on"]

    def boot(self, serials=SERIALS):
        """Boot with these disks. The first one becomes /dev/nvme0n1."""
        (kernel,), (initrd,) = (
            self._pristine.glob(f"boot/{x}-*") for x in ("vmlinuz", "initrd.img")
        )
        network = (
            f"user,id=cable,restrict=on,hostfwd=tcp:{LOOPBACK}:{self.ssh_port}-:22,"
            f"guestfwd=tcp:{PROXY}-cmd:socat - TCP:{LOOPBACK}:{self.proxy_port}"
        )
        console = self.folder / "console.log"
        command = [
            *("qemu-system-x86_64", *MACHINE.split(), "-serial", f"file:{console}"),
            *("-kernel", kernel, "-initrd", initrd),
            *("-append", "root=/dev/vda rw console=ttyS0 mitigations=off"),
            *("-drive", f"file={self.disk('root')},format=raw,if=virtio"),
            *("-netdev", network, "-device", "virtio-net-pci,netdev=cable"),
            *(word for serial in serials for word in self._nvme(serial)),
        ]
        # QEMU is killed when our end of the pipe closes.
        self._qemu = tethered("sh", "-c", '"$@" & read -r _; kill -KILL $!; wait', "sh", *command)
        is_up = eventually(lambda: self._ssh("true").returncode == 0, 400)
        assert is_up, console.read_text(errors="replace")
        assert self.run("systemctl is-system-running --wait") == "running"

    def power_off(self):
        if self._qemu:
            self._qemu.communicate(timeout=60)
        self._qemu = None

    def shut_down(self):
        self._ssh("sudo systemctl poweroff")
        console = self.folder / "console.log"
        assert eventually(lambda: b"reboot: Power down" in console.read_bytes(), 300)
        self.power_off()

    def _ssh(self, command):
        login = ("-F", "/dev/null", "-i", self.folder / "key", "-p", str(self.ssh_port))
        options = (*ssh_options(self.folder), "-o", "ConnectTimeout=20", "-o", "BatchMode=yes")
        return subprocess.run(
            ["ssh", *login, *options, f"admin@{LOOPBACK}", command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def run(self, shell_text, check=True):
        """Run it as root, and return the standard output."""
        done = self._ssh(shlex.join(["sudo", "sh", "-c", shell_text]))
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout.strip()


@contextmanager
def bare_guest(name, multipath=False):
    """Yield a guest that has not booted yet."""
    need(PROGRAMS)
    pristine = pristine_root(RECIPE)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pgbenchctl-guest-")))
        guest = Guest(name, folder, pristine, multipath)
        guest.make_disks()
        start_proxy(LOOPBACK, guest.proxy_port, LOOPBACK, folder, stack)
        stack.callback(guest.power_off)
        yield guest
