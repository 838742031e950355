---
argument_specs:
  main:
    short_description: Render postgresql.conf settings from a preset and overrides
    options:
      pg_config_dir:
        type: str
        required: true
        description: The directory for the files. It is created if it is missing.
      pg_config_files:
        type: list
        elements: dict
        required: true
        description: One file for each server that is compared. Presets shrink alike in all.
        options:
          name:
            type: str
            required: true
            description: The file's name.
          preset:
            type: str
            description: default, a1, a2, x10a or x10b. Leave it out for no preset.
          settings:
            type: dict
            description: Settings on top of the preset. They are never scaled or dropped.
          origins:
            type: dict
            description: By setting, where it came from. It becomes a comment.
          borrowed:
            type: dict
            description: By setting, another file whose value, or lack of one, this file takes.
      pg_config_disk_path:
        type: str
        default: /
        description: A path on the filesystem that will hold the WAL. It need not exist yet.
      pg_config_memory_bytes:
        type: int
        default: 0
        description: The memory to size for. 0 means the host's, or its cgroup's limit.
      pg_config_wal_bytes:
        type: int
        default: 0
        description: The most WAL that one server will write. 0 means that it may fill max_wal_size.
      pg_config_concurrent:
        type: bool
        default: true
        description: Whether the servers run at the same time, and so share the memory.
