---
- name: Stop the runner and archive its results
  bench_runner:
    directory: "{{ __bench_run_dir }}"
    state: archived
  register: __bench_run_results

# It verifies the checksum, so a bad copy stops the play before anything is removed.
- name: Fetch the results
  ansible.builtin.fetch:
    src: "{{ __bench_run_results.archive }}"
    dest: "{{ bench_run_fetch_dir }}/{{ inventory_hostname }}.tar.gz"
    flat: true
  when: __bench_run_results.archive is not none

- name: Remove the run from the host
  bench_runner:
    directory: "{{ __bench_run_dir }}"
    state: absent
