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
    sweep_servers: >-
      {{ pg_server_installed if pg_server_servers else {'servers': {}, 'prebuilt': [], 'not_prebuilt': []} }}
    # A package has another compiler and other libraries. So if one release must be compiled,
    # for want of a package or for a patch, all are.
    sweep_compiles_a_release: >-
      {{ sweep_servers.not_prebuilt | length > 0
         or sweep_builds | selectattr('release', 'defined') | map(attribute='patches') | list is any }}
    pg_build_builds: >-
      {{ sweep_builds + sweep_servers.not_prebuilt
         + (sweep_servers.prebuilt if sweep_compiles_a_release | bool else []) }}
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
      when: pg_server_servers | length > 0

    - name: Render the configs
      ansible.builtin.import_role:
        name: pg_config
        tasks_from: render

    - name: Say where a compile will keep its progress
      ansible.builtin.import_tasks: tasks/return_record.yml
      vars:
        pgbenchctl_record:
          progress_file: "{{ pg_build_cache_dir }}/builds/pgbenchctl-progress.json"
      when: pg_build_builds | length > 0

    - name: Compile the builds that are needed
      ansible.builtin.include_role:
        name: pg_build
      when: pg_build_builds | length > 0

    - name: Build the extensions that are needed
      ansible.builtin.include_role:
        name: pg_build
        tasks_from: extensions
      vars:
        pg_build_servers: "{{ sweep_servers.servers }}"
      when: pg_build_extensions | length > 0

    - name: Return the host's record
      ansible.builtin.import_tasks: tasks/return_record.yml
      vars:
        pgbenchctl_record:
          host:
            name: "{{ inventory_hostname }}"
            user: "{{ bench_host_user if bench_host_found.root else none }}"
            python: "{{ bench_host_found.python }}"
            work_dir: "{{ bench_host_found.work_dir }}"
            cache_dir: "{{ bench_host_found.cache_dir }}"
            timings: "{{ bench_host_found.timings }}"
            tuning_record: "{{ bench_host_found.tuning_record }}"
            unprovisioned: "{{ bench_host_found.unprovisioned }}"
            mount_point: "{{ bench_host_found.mount_point }}"
            memory_bytes: "{{ pg_config_resolved.memory_bytes }}"
            free_disk_bytes: "{{ pg_config_resolved.free_disk_bytes }}"
            servers: "{{ sweep_servers.servers }}"
            builds: "{{ pg_build_installed.builds | default({}) }}"
            extensions: "{{ pg_build_installed_extensions.extensions | default({}) }}"
            packages: >-
              {{ bench_packages_for_sysbench.packages | default([]) + pg_build_installed.packages | default([]) }}
            configs: "{{ pg_config_resolved.files }}"
            notices: "{{ pg_config_resolved.notices }}"
          machine: "{{ bench_host_found.machine }}"
          rendered: "{{ pg_config_rendered }}"
          uncommitted: "{{ pg_build_installed.uncommitted | default({}) }}"
