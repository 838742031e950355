---
- name: Refuse arguments that are text, or that YAML may have changed
  ansible.builtin.assert:
    that:
      - bench_sweep_arguments is not string and bench_sweep_files is not string
      - bench_sweep_arguments | select('float') | list | length == 0
    fail_msg:
      - bench_sweep_arguments and bench_sweep_files must be lists of text
      - write them as ["17.10", "18.4"]; without its quotes, YAML reads 17.10 as 17.1
    quiet: true

- name: End here in check mode
  ansible.builtin.meta: end_role
  when: ansible_check_mode

- name: Make a folder for the sweep
  ansible.builtin.tempfile:
    state: directory
    path: /var/tmp
    prefix: pgbenchctl-sweep-
  register: __bench_sweep_folder

- name: Get the host ready
  block:
    - name: Install pgbenchctl
      ansible.builtin.import_tasks: install.yml

    - name: Ship the sweep's files
      ansible.builtin.copy:
        src: "{{ item | regex_replace('/+$', '') }}"
        dest: "{{ __bench_sweep_folder.path }}/"
        mode: preserve
      loop: "{{ bench_sweep_files }}"
  rescue:
    - name: Remove the folder of a sweep that did not start
      ansible.builtin.file:
        path: "{{ __bench_sweep_folder.path }}"
        state: absent

    - name: Report the failure
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg }}"

# It is one task, since each look at an async one would disturb the measurement.
- name: Run the sweep
  ansible.builtin.command:
    argv: >-
      {{ [bench_sweep_venv ~ '/bin/pgbenchctl', 'sweep'] + bench_sweep_arguments | map('string') | list
         + ['--out', __bench_sweep_folder.path ~ '/' ~ __bench_sweep_name, '--extra-vars', __bench_sweep_variables | to_json] }}
    chdir: "{{ __bench_sweep_folder.path }}"
    expand_argument_vars: false
  environment: "{{ __bench_common_environment }}"
  register: bench_sweep_result
  changed_when: true
  failed_when: false

- name: Fetch the run directory
  ansible.builtin.import_tasks: fetch.yml

- name: Remove the sweep's folder from the host
  ansible.builtin.file:
    path: "{{ __bench_sweep_folder.path }}"
    state: absent

- name: Show the report
  ansible.builtin.debug:
    msg: "{{ bench_sweep_result.stdout_lines | default([]) }}"

- name: Give AWX the outcome
  ansible.builtin.set_stats:
    data:
      pgbenchctl_sweeps: >-
        {{ {inventory_hostname: {'exit_status': bench_sweep_result.rc,
                                 'report': bench_sweep_result.stdout | default(''),
                                 'run': __bench_sweep_fetched if __bench_sweep_run.stat.exists else none}} }}

- name: Fail as the sweep did
  ansible.builtin.fail:
    msg: >-
      {{ ['pgbenchctl ended with status ' ~ bench_sweep_result.rc]
         + (bench_sweep_result.stderr_lines | default([]))[-10:] }}
  when: bench_sweep_result.rc != 0
