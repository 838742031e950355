---
# RunVariables, in pgbenchctl/hosts/playbooks.py, describes the variables.
- name: Start the runner
  hosts: "{{ pgbenchctl_hosts | default('all') }},&pgbench_hosts"
  gather_facts: false
  become: "{{ pgbenchctl_remote | default(false) }}"
  vars:
    bench_run_dir: "{{ sweep_runs[inventory_hostname].directory }}"
    bench_run_mount_point: "{{ sweep_runs[inventory_hostname].mount_point }}"
    bench_run_bundle: "{{ sweep_runs[inventory_hostname].bundle }}"
    bench_run_python: "{{ sweep_runs[inventory_hostname].python }}"
    bench_run_reader: >-
      {{ pgbenchctl_login.stdout | regex_findall('uid ([0-9]+)') | last | int
         if pgbenchctl_login is defined else none }}
  roles:
    - bench_run
