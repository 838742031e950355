---
# The controller supplies pg_server_servers, sweep_builds, sweep_configs and bench_run's files and id.
- name: Install or compile servers, render their configs and start the runner
  hosts: pgbench_hosts
  gather_facts: false
  vars:
    pg_server_cache_dir: "{{ bench_host_found.cache_dir }}"
    pg_server_list_missing: true
    pg_build_cache_dir: "{{ bench_host_found.cache_dir }}"
    pg_build_builds: "{{ sweep_builds + pg_server_installed.not_prebuilt }}"
    pg_config_disk_path: "{{ bench_host_found.work_dir }}"
    pg_config_files: "{{ sweep_configs }}"
    pg_config_dir: "{{ bench_host_found.work_dir }}/{{ bench_run_id }}/plan-001/conf"
    bench_run_work_dir: "{{ bench_host_found.work_dir }}"
    bench_run_host:
      name: "{{ inventory_hostname }}"
      user: "{{ bench_host_user if bench_host_found.root else none }}"
      memory_bytes: "{{ pg_config_resolved.memory_bytes }}"
      servers: "{{ pg_server_installed.servers }}"
      builds: "{{ pg_build_installed.builds | default({}) }}"
      uncommitted: "{{ pg_build_installed.uncommitted | default({}) }}"
      configs: "{{ pg_config_resolved.files }}"
      notices: "{{ pg_config_resolved.notices }}"
  roles:
    - bench_host
    - pg_server
    - pg_config
  tasks:
    - name: See what needs compiling
      ansible.builtin.include_role:
        name: pg_build
      when: pg_build_builds | length > 0

    - name: Start the run
      ansible.builtin.import_role:
        name: bench_run
