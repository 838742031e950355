"""This module finds what differs between two arms, or two hosts, whether or not it was meant to."""

import re

from pgbenchctl.analysis.model.result import Result
from pgbenchctl.model.host import HostFacts
from pgbenchctl.model.run import Arm, Host
from pgbenchctl.model.saved import Fact, known_facts
from pgbenchctl.model.server import Compiled
from pgbenchctl.model.units import GB

# Code layout alone can change a test's speed by this much.
LAYOUT_EFFECT = 0.02
# These name the cluster or its version, or follow from settings that are compared anyway.
_INCIDENTAL = re.compile(
    r"data_directory|(config|hba|ident|hosts)_file|unix_socket_directories|server_version(_num)?"
    r"|shared_memory_size.*|num_os_semaphores|krb_server_keyfile|port|listen_addresses"
)
# These are the same for all versions, unless --initdb-args says otherwise.
_FROM_INITDB = ("data_checksums", "server_encoding", "wal_segment_size")
_PRELOADS = "shared_preload_libraries"
_PROVIDERS = {"b": "builtin", "c": "libc", "i": "icu"}
# Early releases of 12 and 13 get this flag. It changes no code.
_NEEDED_TO_COMPILE = r" ?-DU_DEFINE_FALSE_AND_TRUE=1"
# Firmware and kernels set aside a little more memory on one machine than on its twin.
_SAME_MEMORY = 0.05


def differing_settings(arm: Arm, base: Arm) -> list[str]:
    """Return the settings that both servers have, but with different values."""
    shared = arm.settings.keys() & base.settings.keys()
    if arm.extension != base.extension and arm.requested.get(_PRELOADS) == base.requested.get(
        _PRELOADS
    ):
        # The runner has added an extension's libraries.
        shared.discard(_PRELOADS)
    return sorted(
        name
        for name in shared
        if arm.settings[name] != base.settings[name] and not _INCIDENTAL.fullmatch(name)
    )


def asked_differences(arm: Arm, base: Arm) -> list[str]:
    """Return the settings that differ because the arms' configs do."""
    return [
        name
        for name in differing_settings(arm, base)
        if name in _FROM_INITDB or arm.requested.get(name) != base.requested.get(name)
    ]


def unread_differences(arm: Arm, base: Arm) -> list[str]:
    """Return the settings in which the configs differ, but that no loaded library reads."""
    unread = {*arm.unused_settings, *base.unused_settings}
    return sorted(name for name in unread if arm.requested.get(name) != base.requested.get(name))


def changes(names: list[str], old: dict[str, str], new: dict[str, str]) -> str:
    """Describe how these names' values changed, as in `jit on -> off, work_mem 4MB -> 1MB`."""
    return ", ".join(
        f"{name} {old.get(name) or '(empty)'} -> {new.get(name) or '(empty)'}" for name in names
    )


def _comparable_locale(locale: dict[str, str]) -> dict[str, str]:
    # Before 15 the only provider was libc, and 17 renamed the column of ICU's locale.
    named = {name.replace("iculocale", "locale"): value for name, value in locale.items()}
    provider = named.get("datlocprovider", "c")
    return named | {"datlocprovider": _PROVIDERS.get(provider, provider)}


def locale_changes(arm: Arm, base: Arm) -> str:
    if not (arm.locale and base.locale):
        return ""
    new, old = _comparable_locale(arm.locale), _comparable_locale(base.locale)
    return changes([name for name in old | new if new.get(name) != old.get(name)], old, new)


def layout_may_matter(arm: Arm, base: Arm) -> bool:
    """Tell if the binaries differ, and relinking did not average their code layouts out."""
    return arm.binary_sha256 != base.binary_sha256 and not (arm.relinked and base.relinked)


def largest_small_change(arm: Arm, base: Arm, margin: float) -> float:
    """Return the largest change that counts as small.

    That is the margin, or somewhat more than the effect of code layout where that may matter.
    """
    if not layout_may_matter(arm, base):
        return margin
    return max(margin, 1.5 * min(margin, LAYOUT_EFFECT))


def same_server_code(arm: Arm, base: Arm) -> bool:
    """Tell if two compiled arms run the same code, unless they load a module that differs."""
    ours, theirs = arm.compiled, base.compiled
    if not (ours and theirs):
        return False
    if ours.key == theirs.key:
        return True
    if ours.installed and theirs.installed:
        return ours.installed.server == theirs.installed.server
    # A run of an earlier release has only this hash.
    return arm.binary_sha256 is not None and arm.binary_sha256 == base.binary_sha256


def modules_differ(ours: Compiled, theirs: Compiled) -> bool:
    new, old = ours.installed, theirs.installed
    if not (new and old):
        return ours.modules != theirs.modules
    if new.server == old.server:
        return new.modules != old.modules
    # Nearly any header changes some installed module, so the sources say more here.
    return ours.modules != theirs.modules or new.plpgsql_layout != old.plpgsql_layout


def same_major(arm: Arm, base: Arm) -> bool:
    return len({re.split(r"\D", own.version or "")[0] for own in (arm, base)}) == 1


def differ_in_code(arm: Arm, base: Arm) -> bool:
    """Tell if two arms were compiled differently, or have different extensions."""
    keys = {own.compiled.key for own in (arm, base) if own.compiled}
    return len(keys) > 1 or arm.extension != base.extension


def _compiler(arm: Arm) -> str | None:
    """Return the compiler that version() names, such as `gcc 14.3.0`, without its packager."""
    named = re.search(r"compiled by (.*), \d+-bit", arm.banner or "")
    if not named:
        return None
    version = re.search(r" (\d+(?:\.\d+)+)", re.sub(r"\(.*?\)", "", named[1]))
    if not version:
        return named[1]
    # GCC calls itself by the name of its program, which may be cc.
    return f"{'clang' if 'clang' in named[1] else 'gcc'} {version[1]}"


def compiler_change(arm: Arm, base: Arm) -> str:
    """Describe how the compilers differ. Those of two compiled arms are among their options."""
    new, old = _compiler(arm), _compiler(base)
    if not (new and old) or new == old or (arm.compiled and base.compiled):
        return ""
    return f"compiler {old} -> {new}"


def _build_options(arm: Arm) -> set[str]:
    """Return features and optimisation, without the paths that differ between any two installs."""
    text = f"{arm.build.get('configure') or ''} {arm.build.get('cflags') or ''}"
    words = re.findall(r"(?<![\w-])(--(?:with|enable|disable)[^\s']*|-O\w*|-m[^\s']+|-flto)", text)
    # These are two spellings of one option.
    return {
        word.replace("--with-openssl", "--with-ssl=openssl") for word in words if "/" not in word
    }


def _asked_options(compiled: Compiled) -> set[str]:
    words = (re.sub(_NEEDED_TO_COMPILE, "", word) for word in compiled.configure)
    variables = [word for word in words if not re.match(r"-|(CC|CFLAGS|LDFLAGS)=|CPPFLAGS=$", word)]
    return {*compiled.cflags.split(), *compiled.ldflags.split(), *variables, compiled.compiler}


def option_changes(arm: Arm, base: Arm) -> str:
    ours, theirs = _build_options(arm), _build_options(base)
    if arm.compiled and base.compiled:
        ours, theirs = ours | _asked_options(arm.compiled), theirs | _asked_options(base.compiled)
    added = [f"+ {option}" for option in sorted(ours - theirs)]
    removed = [f"no {option}" for option in sorted(theirs - ours)]
    return ", ".join(filter(None, [compiler_change(arm, base), *added, *removed]))


def same_plans(ours: Result, theirs: Result) -> bool:
    shared = ours.plans.keys() & theirs.plans.keys()
    return all(set(ours.plans[name]) == set(theirs.plans[name]) for name in shared)


def has_new_plan(ours: Result, theirs: Result) -> bool:
    """Tell if the arm ran a plan that its base never did, where the base kept to one plan."""
    steady = {name: shapes for name, shapes in theirs.plans.items() if len(shapes) == 1}
    return any(set(ours.plans.get(name, ())) - set(shapes) for name, shapes in steady.items())


def _kind(host: Host) -> dict[str, object]:
    facts, schedule = host.facts, host.schedule
    return {
        "CPU": facts and (facts.architecture, facts.cpu, facts.cpu_part, facts.cpus),
        "CPU quota": facts and facts.cpu_quota,
        "storage": facts
        and (facts.storage.model, facts.storage.rotational, facts.storage.filesystem),
        "schedule": schedule and (schedule.reads.schedule, schedule.writes.schedule),
    }


def host_differences(ours: Host, theirs: Host) -> list[str]:
    """Return what keeps the rounds of two hosts from being pooled."""
    differing = [name for name, value in _kind(ours).items() if value != _kind(theirs)[name]]
    if ours.facts and theirs.facts:
        memory_ratio = ours.facts.memory_bytes / theirs.facts.memory_bytes
        if abs(memory_ratio - 1) > _SAME_MEMORY:
            differing.append("memory")
    return differing


def host_conditions(host: HostFacts) -> dict[str, object]:
    return {
        "machine": host.hostname,
        "CPU": host.cpu,
        Fact.CPUS: host.cpus,
        "memory": f"{host.memory_bytes / GB:.0f} GB",
        "storage": f"{host.storage.filesystem} on {host.storage.device}",
        "kernel": host.kernel,
        "governor": host.governor,
        "transparent huge pages": host.transparent_huge_pages,
    }


def host_changes(old: HostFacts | None, new: HostFacts | None) -> str:
    """Describe how the hosts of two runs differ, as far as that is known."""
    if not (old and new):
        return ""
    before, after = known_facts(host_conditions(old)), known_facts(host_conditions(new))
    return changes(
        [name for name in before | after if before.get(name) != after.get(name)], before, after
    )


def code_of(arm: Arm) -> tuple[object, ...]:
    """Return what is equal for two runs' arms if they ran the same server, on any host."""
    if compiled := arm.compiled:
        flags = sorted(_asked_options(compiled) - {compiled.compiler})
        patches = (patch.sha256 for patch in compiled.patches)
        return compiled.source.tree, *patches, *flags, arm.extension
    # A prebuilt release has the path of its cache written into it.
    is_installed = (arm.server or "").startswith("/")
    return arm.version, arm.binary_sha256 if is_installed else None, arm.extension
