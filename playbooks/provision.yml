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
      tags: [packages]

    - name: Check the storage
      ansible.builtin.import_role:
        name: bench_storage
        tasks_from: check
      tags: [storage]

    - name: Check the tuning
      ansible.builtin.import_role:
        name: bench_tuning
        tasks_from: check
      tags: [tuning]

    - name: Check that no sweep is running
      ansible.builtin.import_role:
        name: bench_host
        tasks_from: locate
      tags: [always]

    - name: Create the bench user
      ansible.builtin.import_role:
        name: bench_host
      tags: [account]

    - name: Install the software
      ansible.builtin.import_role:
        name: bench_packages
      tags: [packages]

    - name: Set up the storage
      ansible.builtin.import_role:
        name: bench_storage
      tags: [storage]

    - name: Tune the host
      ansible.builtin.import_role:
        name: bench_tuning
      tags: [tuning]
