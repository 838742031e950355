---
- name: Install the software, with one more package and one more locale
  hosts: pgbench_hosts
  gather_facts: false
  become: true
  pre_tasks:
    - name: Check that the host is another machine
      ansible.builtin.import_tasks: tasks/remote.yml
  roles:
    - role: bench_packages
      bench_packages_extra: tree
      bench_packages_locales: [de_DE@euro]
