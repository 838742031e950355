---
# ExtensionRequest, in pgbenchctl/hosts/playbooks.py, describes an entry of pg_build_extensions.
- name: Build the extensions
  pg_build_extensions:
    extensions: "{{ pg_build_extensions }}"
    archives: "{{ pg_build_extension_archives }}"
    servers: "{{ pg_build_servers }}"
    builds: "{{ pg_build_installed.builds | default({}) }}"
    cache_dir: "{{ pg_build_cache_dir }}"
    install_packages: "{{ pg_build_install_packages }}"
    jobs: "{{ pg_build_jobs }}"
  environment: "{{ __bench_common_environment }}"
  register: pg_build_installed_extensions
