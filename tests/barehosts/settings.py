"""What sets one test host apart from the pristine root: its name, its keys and whom it trusts."""

import shlex
import ssl
from pathlib import Path

from tests.system import QUICK_START

from .programs import output

CERTIFICATES = "/etc/ssl/company-ca.crt"
_TRUST = ("SSL_CERT_FILE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")


def _new_key(path):
    """Returns its public half."""
    output("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
    return path.with_suffix(".pub").read_text()


def _apt_settings():
    # A mirror that is a snapshot works only with this machine's settings for dates.
    dates = output("apt-config", "dump", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
    return (
        f'Acquire::https::CaInfo "{CERTIFICATES}";\nAcquire::Languages "none";\n'
        f'APT::Keep-Downloaded-Packages "false";\n{dates}'
    )


def ssh_options(folder):
    return (
        *("-o", f"UserKnownHostsFile={folder / 'known_hosts'}"),
        *("-o", "IdentitiesOnly=yes", "-o", "KexAlgorithms=curve25519-sha256"),
    )


def inventory_variables(folder, address, proxy):
    """The host has no way out but the proxy, and only this variable tells it of that."""
    return {
        "ansible_host": address,
        "ansible_user": "admin",
        "ansible_ssh_private_key_file": str(folder / "key"),
        "ansible_ssh_common_args": shlex.join(ssh_options(folder)),
        "bench_host_proxy": proxy,
    }


def write_settings(name, address, folder, pristine):
    """Into folder/files for the host, and folder/key and folder/known_hosts for its clients."""
    (folder / "known_hosts").write_text(f"{address} {_new_key(folder / 'host_key')}")
    our_certificates = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
    texts = {
        "/etc/hostname": f"{name}\n",
        "/etc/hosts": f"127.0.0.1 localhost\n127.0.1.1 {name}\n",
        "/etc/ssh/host_key": (folder / "host_key").read_text(),
        "/etc/ssh/admin.keys": _new_key(folder / "key"),
        "/etc/environment": "".join(f"{variable}={CERTIFICATES}\n" for variable in _TRUST),
        "/etc/sudoers.d/trust": f'Defaults env_keep += "{" ".join(_TRUST)}"\n',
        # Or the first sudo leaves a file, which a test would take for a change.
        "/etc/sudoers.d/no-flag": "Defaults !admin_flag\n",
        "/etc/apt/apt.conf.d/90test": _apt_settings(),
        CERTIFICATES: Path(our_certificates).read_text(),
    }
    for library in pristine.glob("usr/lib/python3.*"):
        texts[f"/etc/{library.name}/sitecustomize.py"] = QUICK_START.read_text()
    for place, text in texts.items():
        path = folder / f"files{place}"
        output("mkdir", "-p", path.parent, umask=0o022)
        path.write_text(text)
        path.chmod(0o600 if path.name == "host_key" else 0o644)
