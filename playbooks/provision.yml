---
- name: Turn bare hosts into bench hosts
  hosts: pgbench_hosts
  gather_facts: false
  become: true
  tasks:
    # All checks come first, so that a host which is refused is not changed.
    - name: Check the system
      ansible.builtin.import_role:
        name: bench_packages
        tasks_from: check

    - name: Check the storage
      ansible.builtin.import_role:
        name: bench_storage
        tasks_from: check

    - name: Check the tuning
      ansible.builtin.import_role:
        name: bench_tuning
        tasks_from: check

    - name: Create the bench user
      ansible.builtin.import_role:
        name: bench_host

    - name: Install the software
      ansible.builtin.import_role:
        name: bench_packages

    - name: Set up the storage
      ansible.builtin.import_role:
        name: bench_storage

    - name: Tune the host
      ansible.builtin.import_role:
        name: bench_tuning
