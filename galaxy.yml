---
namespace: pgbenchctl
name: bench
version: 0.1.0
description: Provision hosts for benchmarking PostgreSQL, and install, compile and configure servers
readme: README.md
authors: [pgbenchctl]
license: [Apache-2.0]
tags: [database, linux, postgresql, benchmark]
# docs stays, since the READMEs link to it.
build_ignore:
  - .*
  - "*.egg-info"
  - "*.tar.gz"
  - ansible.cfg
  - benchmarks
  - dist
  - examples
  - inventory
  - molecule
  - pgbenchctl
  - pgbenchctl-runs
  - pyproject.toml
  - scripts
  - tests
  # These need the variables that the command supplies.
  - playbooks/*_*.yml
  - playbooks/connect.yml
  - playbooks/tasks
