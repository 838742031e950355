---
- name: Put back the host's earlier settings
  ansible.builtin.import_tasks: tune.yml
  vars:
    __bench_tuning_wishes: {}
