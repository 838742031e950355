---
- name: Undo the tuning
  hosts: pgbench_hosts
  gather_facts: false
  become: true
  tasks:
    - name: Check that no sweep is running
      ansible.builtin.import_role:
        name: bench_host
        tasks_from: locate

    - name: Restore the earlier settings
      ansible.builtin.import_role:
        name: bench_tuning
        tasks_from: restore
