---
galaxy_info:
  author: pgbenchctl
  description: Format and mount a disk for benchmarks
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
