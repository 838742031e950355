---
- name: Have systemd read its units again
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __bench_tuning_knobs.may_call_systemd
