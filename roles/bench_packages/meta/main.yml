---
galaxy_info:
  author: pgbenchctl
  description: Install a bench host's packages, locales and Python environment
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: [bench_common]
