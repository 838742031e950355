---
- name: Tune the host
  ansible.builtin.import_tasks: tune.yml
  vars:
    __bench_tuning_wishes: "{{ __bench_common_tuning_wishes }}"
