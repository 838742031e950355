---
# PrepareVariables and HostRecord, in pgbenchctl/hosts/playbooks.py, describe the variables and the
# result. A dry run uses check mode.
- name: Install or compile servers, and render their configs
  hosts: pgbench_hosts
  gather_facts: false
  become: "{{ pgbenchctl_remote | default(false) }}"
  vars:
    bench_host_purpose: sweep
    pg_server_cache_dir: "{{ bench_host_found.cache_dir }}"
    pg_server_list_missing: true
    pg_build_cache_dir: "{{ bench_host_found.cache_dir }}"
    # A package has another compiler and other libraries. So if one release must be compiled,
    # for want of a package or for a patch, all are.
    sweep_compiles_a_release: >-
      {{ pg_server_installed.not_prebuilt | length > 0
         or sweep_builds | selectattr('release', 'defined') | map(attribute='patches') | list is any }}
    pg_build_builds: >-
      {{ sweep_builds + pg_server_installed.not_prebuilt
         + (pg_server_installed.prebuilt if sweep_compiles_a_release | bool else []) }}
    pg_build_from_controller: "{{ pgbenchctl_remote | default(false) }}"
    pg_config_disk_path: "{{ bench_host_found.work_dir }}"
    pg_config_files: "{{ sweep_configs }}"
  roles:
    - bench_host
  tasks:
    - name: Install sysbench if it is needed
      ansible.builtin.include_role:
        name: bench_packages
        tasks_from: sysbench
      vars:
        bench_packages_sysbench: "{{ sweep_engine.sysbench }}"
      when: sweep_engine.sysbench is defined

    - name: Install perf if it is needed
      ansible.builtin.include_role:
        name: bench_packages
        tasks_from: perf
      when: sweep_perf

    - name: Install the servers
      ansible.builtin.import_role:
        name: pg_server

    - name: Render the configs
      ansible.builtin.import_role:
        name: pg_config
        tasks_from: render

    - name: Compile the builds that are needed
      ansible.builtin.include_role:
        name: pg_build
      when: pg_build_builds | length > 0

    - name: Build the extensions that are needed
      ansible.builtin.include_role:
        name: pg_build
        tasks_from: extensions
      vars:
        pg_build_servers: "{{ pg_server_installed.servers }}"
      when: pg_build_extensions | length > 0

    - name: Return the host's record
      ansible.builtin.set_stats:
        data:
          host:
            name: "{{ inventory_hostname }}"
            user: "{{ bench_host_user if bench_host_found.root else none }}"
            python: "{{ bench_host_found.python }}"
            work_dir: "{{ bench_host_found.work_dir }}"
            mount_point: "{{ bench_host_found.mount_point }}"
            memory_bytes: "{{ pg_config_resolved.memory_bytes }}"
            free_disk_bytes: "{{ pg_config_resolved.free_disk_bytes }}"
            servers: "{{ pg_server_installed.servers }}"
            builds: "{{ pg_build_installed.builds | default({}) }}"
            extensions: "{{ pg_build_installed_extensions.extensions | default({}) }}"
            packages: >-
              {{ bench_packages_for_sysbench.packages | default([]) + pg_build_installed.packages | default([]) }}
            configs: "{{ pg_config_resolved.files }}"
            notices: "{{ pg_config_resolved.notices }}"
          machine: "{{ bench_host_found.machine }}"
          rendered: "{{ pg_config_rendered }}"
          uncommitted: "{{ pg_build_installed.uncommitted | default({}) }}"
