---
# The controller supplies pg_server_servers, bench_run_id, bench_run_bundle and sweep_configs.
- name: Install servers, render their configs and start the runner
  hosts: pgbench_hosts
  gather_facts: false
  vars:
    pg_server_cache_dir: "{{ bench_host_found.cache_dir }}"
    pg_config_disk_path: "{{ bench_host_found.work_dir }}"
    pg_config_files: "{{ sweep_configs }}"
    pg_config_dir: "{{ bench_host_found.work_dir }}/{{ bench_run_id }}/plan-001/conf"
    bench_run_work_dir: "{{ bench_host_found.work_dir }}"
    bench_run_host:
      name: "{{ inventory_hostname }}"
      user: "{{ bench_host_user if bench_host_found.root else none }}"
      memory_bytes: "{{ pg_config_resolved.memory_bytes }}"
      servers: "{{ pg_server_installed.servers }}"
      configs: "{{ pg_config_resolved.files }}"
      notices: "{{ pg_config_resolved.notices }}"
  roles:
    - bench_host
    - pg_server
    - pg_config
    - bench_run
