---
# The controller supplies bench_run_id and bench_run_fetch_dir.
- name: Stop the runner, fetch its results and remove the run from the host
  hosts: pgbench_hosts
  gather_facts: false
  vars:
    bench_run_work_dir: "{{ bench_host_found.work_dir }}"
  tasks:
    - name: Find the host's directories
      ansible.builtin.import_role:
        name: bench_host
        tasks_from: locate

    - name: Collect the run
      ansible.builtin.import_role:
        name: bench_run
        tasks_from: collect
