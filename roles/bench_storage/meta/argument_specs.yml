---
argument_specs:
  main:
    short_description: Format and mount a disk for benchmarks
    options: &options
      bench_storage_device:
        type: str
        default: ""
        description: The disk or partition, best from /dev/disk/by-id. Empty means do nothing.
      bench_storage_filesystem:
        type: str
        default: xfs
        description: xfs or ext4.
      bench_storage_mount_point:
        type: str
        default: /srv/pgbenchctl
        description: A new or empty directory.
      bench_storage_mount_options:
        type: list
        elements: str
        default: [noatime]
        description: Mount options. The line in fstab also gets nofail.
      bench_storage_wipe:
        type: list
        elements: str
        default: []
        description: Tokens of the contents, or names of the devices, that may be destroyed.
      bench_storage_fstab:
        type: str
        default: /etc/fstab
        description: The file that mounts it at boot.
      bench_storage_state_dir:
        type: str
        default: /etc/pgbenchctl
        description: The directory for storage.json, and for the lists of what the role has formatted.
  check:
    short_description: Make the role's refusals, and change nothing
    options: *options
