---
galaxy_info:
  author: pgbenchctl
  description: Compile PostgreSQL from any source, with any flags and patches
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
