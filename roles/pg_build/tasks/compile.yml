---
- name: Compile {{ __pg_build_item.name }}
  pg_build_compile:
    build: "{{ __pg_build_item }}"
    cache_dir: "{{ pg_build_cache_dir }}"
    jobs: "{{ pg_build_jobs }}"
  # An earlier task may have made this build beside its own.
  when: __pg_build_item.key not in __pg_build_made
  register: __pg_build_compiled

- name: Note the builds that are made
  ansible.builtin.set_fact:
    __pg_build_made: "{{ __pg_build_made + __pg_build_compiled.made | default([]) }}"
