---
- name: Ship the runner and its plan
  ansible.builtin.copy:
    src: "{{ bench_run_bundle }}"
    dest: "{{ __bench_run_dir }}/runner.zip"
    mode: "0600"

- name: Ship any setup files
  ansible.builtin.copy:
    src: "{{ bench_run_inputs }}/"
    dest: "{{ __bench_run_dir }}/inputs/"
    local_follow: true
    mode: "0600"
    directory_mode: "0700"
  when: bench_run_inputs | length > 0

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
