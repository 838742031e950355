---
# RunVariables, in pgbenchctl/hosts/playbooks.py, describes the variables.
- name: Stop the runner, or remove the run from the host
  hosts: "{{ pgbenchctl_hosts | default('all') }},&pgbench_hosts"
  gather_facts: false
  become: "{{ pgbenchctl_remote | default(false) }}"
  vars:
    bench_run_dir: "{{ sweep_runs[inventory_hostname].directory }}"
    bench_run_mount_point: "{{ sweep_runs[inventory_hostname].mount_point }}"
  tasks:
    - name: End the run
      ansible.builtin.import_role:
        name: bench_run
        tasks_from: end
