---
# A drop-in keeps a unit from starting, at boot or from a package's script. Unlike disabling or
# masking, it leaves the unit's own links alone, and works on a unit file in /etc too.
- name: Note which units are active
  bench_tuning_units:
    root: "{{ bench_tuning_root }}"
    state_dir: "{{ bench_tuning_state_dir }}"
    quiet: "{{ __bench_tuning_quiet_units }}"
  register: __bench_tuning_units

- name: Keep the unit from starting
  ansible.builtin.copy:
    src: pgbenchctl.conf
    dest: "{{ __bench_tuning_knobs.unit_dir }}/{{ item }}.d/"
    mode: "0644"
    directory_mode: "0755"
  loop: "{{ __bench_tuning_units.to_quiet }}"
  register: __bench_tuning_blocked
  notify: Have systemd read its units again

# This cannot wait for the handler, or D-Bus could start a daemon again at once.
- name: Have systemd read the drop-ins
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __bench_tuning_units.to_stop | length > 0

- name: Stop the unit
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
  loop: "{{ __bench_tuning_units.to_stop }}"

- name: Put back the units that may run again
  when: __bench_tuning_units.to_release | length > 0
  block:
    - name: Allow the unit to start
      ansible.builtin.file:
        path: "{{ __bench_tuning_knobs.unit_dir }}/{{ item }}.d/pgbenchctl.conf"
        state: absent
      loop: "{{ __bench_tuning_units.to_release }}"

    # A folder stays if it holds someone else's drop-ins.
    - name: Remove their empty folders
      ansible.builtin.command:
        argv: "{{ ['rmdir', '--'] + __bench_tuning_units.to_release | map('regex_replace', '$', '.d') | list }}"
        chdir: "{{ __bench_tuning_knobs.unit_dir }}"
      changed_when: false
      failed_when: false

    # This cannot wait for the handler, or the old condition would keep them from starting.
    - name: Have systemd forget the drop-ins
      ansible.builtin.systemd_service:
        daemon_reload: true
      when: __bench_tuning_knobs.may_call_systemd

    - name: Start the unit
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        state: started
      loop: "{{ __bench_tuning_units.to_start }}"
      register: __bench_tuning_started
      ignore_errors: true

    - name: Warn of units that did not start
      ansible.builtin.debug:
        msg: >-
          Could not start {{ __bench_tuning_started.results | select('failed') | map(attribute='item') | join(', ') }}
          again. `systemctl status` says why.
      when: __bench_tuning_started is failed

    - name: Take them out of the record
      bench_tuning_units:
        root: "{{ bench_tuning_root }}"
        state_dir: "{{ bench_tuning_state_dir }}"
        quiet: "{{ __bench_tuning_quiet_units }}"
        forget: "{{ __bench_tuning_units.to_release }}"
