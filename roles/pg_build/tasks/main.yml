---
- name: See to the paths that are on the controller
  ansible.builtin.include_tasks: ship.yml
  when: __pg_build_ships

- name: Wait for any other sweep, then read the sources and try the patches
  pg_build_plan:
    builds: "{{ pg_build_builds }}"
    presets: "{{ __pg_build_presets }}"
    cache_dir: "{{ pg_build_cache_dir }}"
    mirror: "{{ pg_build_mirror }}"
    tag_repository: "{{ pg_build_tag_repository }}"
    install_packages: "{{ pg_build_install_packages }}"
    inbox: "{{ __pg_build_inbox.directory if __pg_build_ships else omit }}"
  environment: "{{ __bench_common_environment }}"
  register: pg_build_installed

- name: Note that no build is made yet
  ansible.builtin.set_fact:
    __pg_build_made: []

# Each gets a task of its own, so that whoever watches sees which is being compiled.
- name: Go through the builds that are not cached
  ansible.builtin.include_tasks: compile.yml
  loop: "{{ pg_build_installed.missing }}"
  loop_control:
    loop_var: __pg_build_item
    label: "{{ __pg_build_item.name }}"
