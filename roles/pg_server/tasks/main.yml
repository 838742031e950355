---
- name: Install the servers
  pg_server_install:
    servers: "{{ pg_server_servers }}"
    cache_dir: "{{ pg_server_cache_dir }}"
    channel: "{{ pg_server_channel }}"
    list_missing: "{{ pg_server_list_missing }}"
  register: pg_server_installed
