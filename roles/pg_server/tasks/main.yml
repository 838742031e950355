---
- name: Install the servers
  pg_server_install:
    servers: "{{ pg_server_servers }}"
    cache_dir: "{{ pg_server_cache_dir }}"
    channel: "{{ pg_server_channel }}"
    list_missing: "{{ pg_server_list_missing }}"
    provisioned_python: "{{ __pg_server_provisioned_python }}"
  environment: "{{ __bench_common_environment }}"
  register: pg_server_installed
