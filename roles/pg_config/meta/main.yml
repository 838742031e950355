---
galaxy_info:
  author: pgbenchctl
  description: Render postgresql.conf settings from a preset and overrides
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
