"""A test host's network: a cable to this machine, and a web proxy on this end of it."""

import ipaddress
import os
import random
import socket
import time
from contextlib import ExitStack, contextmanager

from .programs import output, tethered

# Set aside for benchmarks by RFC 2544.
ADDRESSES = ipaddress.ip_network("198.18.0.0/15")
PROXY_PORT = 3128


class Link:
    def __init__(self, namespace, number):
        self.enter = ("nsenter", f"--net={namespace}")
        self.interface = f"pgbtest{number}"
        self.our_address = str(ADDRESSES[4 * number + 1])
        self.address = str(ADDRESSES[4 * number + 2])
        self.proxy = f"http://{self.our_address}:{PROXY_PORT}"

    def cut(self):
        # Our end stays up and keeps its route, so nothing for the host takes the default route.
        output(*self.enter, "ip", "link", "set", "eth0", "down")

    def restore(self):
        output(*self.enter, "ip", "link", "set", "eth0", "up")
        output("ip", "neighbour", "flush", "dev", self.interface)


def wait_for_port(address, port, log):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        try:
            with socket.create_connection((address, port), timeout=5) as connection:
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1)
        except OSError:
            time.sleep(0.01)
        else:
            return
    raise RuntimeError(f"nothing listens on {address}:{port}:\n{log.read_text()}")


def _claim_link(holder):
    """The interface's name holds the number of its addresses, and only one process can take it."""
    for _ in range(20):
        number = random.SystemRandom().randrange(ADDRESSES.num_addresses // 4)
        link = Link(f"/proc/{holder}/ns/net", number)
        routes = output("ip", "-4", "route", "show", "match", link.address).splitlines()
        if any(not route.startswith("default") for route in routes):
            continue
        pair = ("type", "veth", "peer", "name", "eth0", "netns", holder)
        try:
            output("ip", "link", "add", link.interface, *pair, env={**os.environ, "LC_ALL": "C"})
        except RuntimeError as error:
            if "File exists" not in str(error):
                raise
        else:
            return link
    raise RuntimeError(f"no address in {ADDRESSES} is free")


def start_proxy(address, port, client, folder, stack):
    """Start a web proxy that serves only this client, and ends with the stack."""
    config, log = folder / "proxy.conf", folder / "proxy.log"
    config.write_text(
        f"Listen {address}\nPort {port}\nAllow {client}\nConnectPort 443\n"
        "Timeout 600\nMaxClients 200\nLogLevel Connect\n"
    )
    script = 'tinyproxy -d -c "$1" >&2 & read -r _; kill -KILL $!; wait'
    with log.open("w") as errors:
        stack.enter_context(tethered("sh", "-c", script, "sh", config, stderr=errors))
    wait_for_port(address, port, log)


@contextmanager
def connected_namespace(folder):
    with ExitStack() as stack:
        # A process holds the namespace, so that it lasts while the host is off.
        holder = stack.enter_context(tethered("unshare", "--net", "sh", "-c", "echo; read -r _"))
        if not holder.stdout.readline():
            raise RuntimeError("cannot make a network namespace")
        link = _claim_link(holder.pid)
        stack.callback(output, "ip", "link", "delete", link.interface)
        output("ip", "address", "add", f"{link.our_address}/30", "dev", link.interface)
        output("ip", "link", "set", link.interface, "up")
        output(*link.enter, "ip", "address", "add", f"{link.address}/30", "dev", "eth0")
        output(*link.enter, "ip", "link", "set", "lo", "up")
        link.restore()
        start_proxy(link.our_address, PROXY_PORT, link.address, folder, stack)
        yield link
