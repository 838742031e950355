"""This module says what the user can do about a wish that the host did not meet."""

from .items import POLICIES
from .kernel import Kernel

_AMD_BOOST = (
    "The driver amd-pstate-epp has that switch only from Linux 6.11: upgrade the kernel, boot with "
    "amd_pstate=passive, or set Core Performance Boost in the firmware."
)
_HYPERVISOR = "In a virtual machine, set it on the machine beneath."
_REMEDIES = {
    "smt": "Set it in the firmware, and check the kernel's command line for nosmt.",
    "governor": (
        "Choose one that the host offers, or let the operating system control the clock in the "
        f"firmware's power settings. {_HYPERVISOR}"
    ),
    "turbo": f"Set it in the firmware. {_HYPERVISOR}",
    "huge_pages": "Reboot, since memory is then less fragmented, and provision again.",
}


def remedy_for(item: str, kernel: Kernel) -> str:
    drivers = map(kernel.read, kernel.find(f"{POLICIES}*/scaling_driver"))
    # The driver's name had underscores in Linux 6.3.
    if item == "turbo" and {"amd-pstate-epp", "amd_pstate_epp"} & set(drivers):
        return _AMD_BOOST
    return _REMEDIES.get(item, "In a container, set it on the machine beneath.")
