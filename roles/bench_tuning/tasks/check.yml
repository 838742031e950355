---
- name: Check the values for tuning
  bench_tuning_knobs:
    root: "{{ bench_tuning_root }}"
    state_dir: "{{ bench_tuning_state_dir }}"
    wishes: "{{ __bench_common_tuning_wishes }}"
    only_refuse: true
  register: bench_tuning_result
