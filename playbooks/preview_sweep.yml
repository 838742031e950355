---
# The controller supplies pg_server_servers, sweep_builds and sweep_configs.
- name: Find out what a sweep would use, changing nothing
  hosts: pgbench_hosts
  gather_facts: false
  check_mode: true
  vars:
    pg_server_cache_dir: "{{ bench_host_found.cache_dir }}"
    pg_server_list_missing: true
    pg_build_cache_dir: "{{ bench_host_found.cache_dir }}"
    pg_build_builds: "{{ sweep_builds + pg_server_installed.not_prebuilt }}"
    pg_config_disk_path: "{{ bench_host_found.work_dir }}"
    pg_config_files: "{{ sweep_configs }}"
  tasks:
    - name: Find the host's directories
      ansible.builtin.import_role:
        name: bench_host
        tasks_from: locate

    - name: Find the servers
      ansible.builtin.import_role:
        name: pg_server

    - name: Find what would be compiled
      ansible.builtin.include_role:
        name: pg_build
      when: pg_build_builds | length > 0

    - name: Work out the settings
      ansible.builtin.import_role:
        name: pg_config
        tasks_from: resolve

    - name: Tell the controller
      ansible.builtin.set_stats:
        aggregate: false
        data:
          host:
            name: "{{ inventory_hostname }}"
            user: null
            memory_bytes: "{{ pg_config_resolved.memory_bytes }}"
            free_disk_bytes: "{{ pg_config_resolved.free_disk_bytes }}"
            servers: "{{ pg_server_installed.servers }}"
            builds: "{{ pg_build_installed.builds | default({}) }}"
            packages: "{{ pg_build_installed.packages | default([]) }}"
            configs: "{{ pg_config_resolved.files }}"
            notices: "{{ pg_config_resolved.notices }}"
