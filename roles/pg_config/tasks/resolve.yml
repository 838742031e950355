---
- name: Fit the presets to the host
  pg_config_resolve:
    files: "{{ pg_config_files }}"
    presets: "{{ __pg_config_presets }}"
    disk_path: "{{ pg_config_disk_path }}"
    memory_bytes: "{{ pg_config_memory_bytes }}"
    wal_bytes: "{{ pg_config_wal_bytes }}"
    concurrent: "{{ pg_config_concurrent }}"
  register: pg_config_resolved
