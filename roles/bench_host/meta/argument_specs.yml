---
argument_specs:
  main:
    short_description: Choose the directories and the account that sweeps use
    options:
      bench_host_cache_dir:
        type: str
        default: ""
        description: >-
          Where servers are kept. Empty means /var/cache/pgbenchctl for root, and
          pgbenchctl under XDG_CACHE_HOME or ~/.cache for anyone else.
      bench_host_work_dir:
        type: str
        default: ""
        description: >-
          Where clusters live during a run. Empty means pgbenchctl on the provisioned mount, or
          else work under the cache.
      bench_host_user:
        type: str
        default: pgbenchctl
        description: The system account that servers run as when Ansible connects as root.
      bench_host_proxy:
        type: str
        description: The URL of an HTTP proxy, for the downloads of all the roles.
      bench_host_no_proxy:
        type: str
        description: The hosts that are reached without it, with commas. They are localhost and 127.0.0.1 by default.
      bench_host_purpose:
        type: str
        default: provision
        choices: [provision, sweep, clean]
        description: Internal. What the host is checked for.
