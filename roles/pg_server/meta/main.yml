---
galaxy_info:
  author: pgbenchctl
  description: Install prebuilt PostgreSQL releases, or check installed ones
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
