---
- name: Ship the runner and its plan
  ansible.builtin.copy:
    src: "{{ bench_run_bundle }}"
    dest: "{{ __bench_run_dir }}/runner.zip"
    mode: "0600"

- name: Start the runner
  bench_runner:
    directory: "{{ __bench_run_dir }}"
    state: started
    host: "{{ bench_run_host }}"

- name: Tell the controller where it runs
  ansible.builtin.set_stats:
    aggregate: false
    data:
      directory: "{{ __bench_run_dir }}"
      host: "{{ bench_run_host }}"
