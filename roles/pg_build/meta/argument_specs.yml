---
argument_specs:
  main:
    short_description: Compile PostgreSQL from any source, with any flags and patches
    options:
      pg_build_builds:
        type: list
        elements: dict
        required: true
        description: >-
          Builds to compare. They get the same optional features. Each has one of release,
          tarball, repository and tree. Paths are absolute, and on the host unless
          pg_build_from_controller is true.
        options:
          name:
            type: str
            required: true
            description: Its key in pg_build_installed.builds.
          release:
            type: str
            description: A quoted release such as "17.10", or a major version for its newest.
          tarball:
            type: str
            description: A tar file of the source.
          repository:
            type: str
            description: The path or URL of a git repository.
          ref:
            type: str
            description: The repository's branch, tag or commit. By default HEAD.
          tree:
            type: str
            description: A source tree, with its uncommitted changes.
          patches:
            type: list
            elements: str
            description: Unified or context diffs, applied in this order.
          preset:
            type: str
            description: A named build, such as o2_nofp. By default def.
          cflags:
            type: str
            description: Added to the preset's CFLAGS. Any CFLAGS replace configure's -O2.
          ldflags:
            type: str
            description: Added to the preset's LDFLAGS.
          cc:
            type: str
            description: The compiler. By default gcc.
          configure_args:
            type: str
            description: More options and variables for configure.
          bases:
            type: list
            elements: str
            description: >-
              The names of the builds that it is compared with. If one has another source of the
              same major version, both also get an instrumented build.
          optional:
            type: bool
            description: >-
              If the source or a tool for any optional build cannot be had, they are all left out.
          hint:
            type: str
            description: Advice to give if the release cannot be downloaded.
      pg_build_cache_dir:
        type: str
        required: true
        description: Sources, trees and builds are kept in its directory builds.
      pg_build_from_controller:
        type: bool
        default: false
        description: >-
          Whether the builds' paths are on the Ansible controller, to be shipped. The host fetches
          releases and repository URLs either way.
      pg_build_mirror:
        type: str
        default: https://ftp.postgresql.org/pub/source
        description: A URL that has vVERSION/postgresql-VERSION.tar.bz2 and its .sha256.
      pg_build_tag_repository:
        type: str
        default: https://git.postgresql.org/git/postgresql.git
        description: >-
          A git URL that has the tag of a beta or release candidate whose tarball the mirror
          lacks. If it is empty, such a release is refused.
      pg_build_install_packages:
        type: bool
        default: true
        description: Whether root may install missing tools and libraries with apt.
      pg_build_jobs:
        type: int
        default: 0
        description: Compilers to run at once. 0 means one for each CPU, within a cgroup's quota.
