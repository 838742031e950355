---
- name: Compile {{ __pg_build_item.name }}
  pg_build_compile:
    build: "{{ __pg_build_item }}"
    cache_dir: "{{ pg_build_cache_dir }}"
    jobs: "{{ pg_build_jobs }}"
