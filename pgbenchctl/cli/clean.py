"""pgbenchctl clean"""

from typing import Any

from pgbenchctl.hosts import job
from pgbenchctl.runner.capacity import size_text


def run(flags: dict[str, Any]) -> int:
    dry_run = flags.get("dry_run", False)
    job.require_linux()
    cache = job.clean(flags.get("entries", []), dry_run)
    entries = cache["entries"]
    print(f"The cache is {cache['directory']}." + " It is empty." * (not entries))
    for each in entries:
        fate = ("" if dry_run else "removed") if each["chosen"] else "kept"
        columns = f"{each['kind']:<9}{each['name']:<10}{size_text(each['bytes']):>8}"
        print(f"{columns}  {each['about']}" + f" ({fate})" * bool(fate))
    if entries:
        freed = size_text(sum(each["bytes"] for each in entries if each["chosen"]))
        print(f"Without --dry-run, this frees {freed}." if dry_run else f"Freed {freed}.")
    return 0
