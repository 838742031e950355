---
argument_specs:
  main:
    short_description: Install prebuilt PostgreSQL releases, or check installed ones
    options:
      pg_server_servers:
        type: list
        elements: str
        required: true
        description: >-
          Releases such as "17.10", major versions such as "17" for the newest release, or
          absolute paths of installed prefixes. Quote the numbers.
      pg_server_cache_dir:
        type: str
        required: true
        description: Where packages and installed releases are kept.
      pg_server_channel:
        type: str
        default: conda-forge
        description: The conda channel's name, or the URL of a mirror of it.
      pg_server_list_missing:
        type: bool
        default: false
        description: >-
          Do not refuse a release that has no package. List it in pg_server_installed.not_prebuilt,
          in the form that pg_build_builds takes.
