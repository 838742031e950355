---
# Whatever is not in __bench_tuning_wishes goes back to what it was.
- name: Set the kernel's knobs
  bench_tuning_knobs:
    root: "{{ bench_tuning_root }}"
    state_dir: "{{ bench_tuning_state_dir }}"
    wishes: "{{ __bench_tuning_wishes }}"
  register: __bench_tuning_knobs

- name: Have a boot set them again
  ansible.builtin.import_tasks: boot.yml

- name: Quiet the timers and daemons
  ansible.builtin.import_tasks: units.yml

- name: Sum up the tuning
  vars:
    __bench_tuning_boot_tasks:
      - "{{ __bench_tuning_script_written }}"
      - "{{ __bench_tuning_unit_written }}"
      - "{{ __bench_tuning_enabled }}"
    __bench_tuning_quieted: >-
      {{ (__bench_tuning_blocked.results | select('changed') | map(attribute='item') | list)
         | union(__bench_tuning_units.to_stop) | sort }}
    __bench_tuning_changes: >-
      {{ __bench_tuning_knobs.changes
         + (['tune again at boot with ' ~ __bench_tuning_service] if __bench_tuning_boot_tasks | select('changed') | list else [])
         + (['remove ' ~ __bench_tuning_service] if __bench_tuning_removed is changed else [])
         + __bench_tuning_quieted | map('regex_replace', '^', 'quiet ') | list
         + __bench_tuning_units.to_release | map('regex_replace', '^', 'put back ') | list }}
  ansible.builtin.set_fact:
    bench_tuning_result:
      changed: "{{ __bench_tuning_changes | length > 0 }}"
      changes: "{{ __bench_tuning_changes }}"
      notices: "{{ __bench_tuning_knobs.notices }}"
      failed: false
