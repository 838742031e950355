---
galaxy_info:
  author: pgbenchctl
  description: Run a sweep on the host, and fetch its run directory
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
