---
galaxy_info:
  author: pgbenchctl
  description: Choose the directories and the account that sweeps use
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
