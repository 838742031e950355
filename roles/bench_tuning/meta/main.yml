---
galaxy_info:
  author: pgbenchctl
  description: Tune a host for benchmarks, and put it back
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
