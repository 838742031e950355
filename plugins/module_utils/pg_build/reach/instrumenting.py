"""This module has the flags of an instrumented build, and adds what the runner needs to one."""

from pathlib import Path

from ...bench_common import programs
from .. import parts
from .functions import write_functions

CFLAGS = (
    # Nothing is inlined, so each function of the source is one in the binary.
    "-O0",
    "-fno-lto",
    "-finstrument-functions",
    # With DWARF 5, addr2line takes some functions of a header for the including file's.
    "-gdwarf-4",
    "-g1",
    "-ffunction-sections",
    "-fdata-sections",
    "-fmerge-constants",
    # An added line would otherwise change each later function that can raise an error.
    "-D__LINE__=0",
    "-Wno-builtin-macro-redefined",
    "-Wno-error",
)
# Without this, libpq's makefile takes the call that ends each function for a call of exit().
MAKE_VARIABLES = ("enable_coverage=yes",)
# The server preloads this library. pgbenchctl/runner/cluster/marks.py reads its files.
_MARKS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BYTES_PER_MARK 8
#define MOST_BINARIES 1000

static struct binary { size_t base, start, end; char *marks; } binaries[MOST_BINARIES];
static int count;
static char directory[PATH_MAX];
static volatile char *is_timed;

static char *map(const char *name, size_t size)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file < 0 || ftruncate(file, size))
        abort();
    char *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return mapped;
}

__attribute__((constructor)) static void begin(void)
{
    snprintf(directory, sizeof directory, "%s", getenv("PGBENCHCTL_MARKS"));
    is_timed = map("timed", 1);
}

static int add_binary(struct dl_phdr_info *info, size_t unused, void *function)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        size_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && start <= (size_t) function && (size_t) function < end) {
            const char *name = *info->dlpi_name ? basename(info->dlpi_name) : "postgres";
            char *marks = map(name, (end - info->dlpi_addr) / BYTES_PER_MARK + 1);
            binaries[count++] = (struct binary) {info->dlpi_addr, start, end, marks};
            return 1;
        }
    }
    return 0;
}

void __cyg_profile_func_enter(void *function, void *caller)
{
    size_t address = (size_t) function;
    if (!is_timed || !*is_timed)
        return;
    for (struct binary *own = binaries; own < binaries + count; own++)
        if (own->start <= address && address < own->end) {
            own->marks[(address - own->base) / BYTES_PER_MARK] = 1;
            return;
        }
    int saved_errno = errno;
    if (count < MOST_BINARIES && dl_iterate_phdr(add_binary, function))
        __cyg_profile_func_enter(function, caller);
    errno = saved_errno;
}
"""


def finish(prefix: Path, cc: str, source: Path, binaries: list[Path]) -> None:
    """Add to an install the library that marks functions, and the list of its own functions."""
    command = (cc, "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", prefix / "pgbenchctl-marks.so")
    programs.run(*command, stdin=_MARKS.encode())
    objects = [path for path in source.rglob("*.o") if not _is_for_clients(path, source)]
    write_functions(source, objects, binaries, prefix / "pgbenchctl-functions.json")


def _is_for_clients(path: Path, source: Path) -> bool:
    """Tell if the object is a client's, or the clients' copy of one that the server has too."""
    has_server_copy = path.with_stem(f"{path.stem}_srv").exists()
    return has_server_copy or bool(parts.client_of(str(path.relative_to(source))))
