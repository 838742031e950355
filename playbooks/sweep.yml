---
# This is for AWX and its like. roles/bench_sweep/README.md has the variables.
- name: Run a sweep on each host, and fetch its run directory
  hosts: pgbench_hosts
  gather_facts: false
  become: true
  roles:
    - role: bench_sweep
      tags: [sweep]
