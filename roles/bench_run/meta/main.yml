---
galaxy_info:
  author: pgbenchctl
  description: Start the detached runner, stop it, and remove what it leaves
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
