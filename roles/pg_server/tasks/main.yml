---
- name: Install the servers
  pg_server_install:
    servers: "{{ pg_server_servers }}"
    cache_dir: "{{ pg_server_cache_dir }}"
    channel: "{{ pg_server_channel }}"
  register: pg_server_installed
