---
galaxy_info:
  author: pgbenchctl
  description: Give the other roles their modules, and the environment of their downloads
  license: Apache-2.0
  min_ansible_version: "2.19"
dependencies: []
