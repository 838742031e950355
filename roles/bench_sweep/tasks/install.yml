---
- name: Install the given package
  when: bench_sweep_package | length > 0
  vars:
    __bench_sweep_is_url: "{{ '://' in bench_sweep_package }}"
    __bench_sweep_wheel: "{{ __bench_sweep_folder.path }}/{{ bench_sweep_package | basename }}"
  block:
    - name: Ship the wheel
      ansible.builtin.copy:
        src: "{{ bench_sweep_package }}"
        dest: "{{ __bench_sweep_wheel }}"
        mode: "0600"
      when: not __bench_sweep_is_url

    # pip would keep an older build that has the same version number.
    - name: Remove any earlier pgbenchctl
      ansible.builtin.pip: &environment
        name: pgbenchctl
        state: absent
        virtualenv: "{{ bench_sweep_venv }}"
        virtualenv_command: "{{ bench_sweep_python | quote }} -m venv"
        umask: "0022"

    - name: Install pgbenchctl
      ansible.builtin.pip:
        <<: *environment
        name: ["{{ bench_sweep_package if __bench_sweep_is_url else __bench_sweep_wheel }}"]
        state: present
        extra_args: --no-cache-dir --no-input --disable-pip-version-check --no-compile
      environment: "{{ __bench_common_environment }}"

- name: Look for pgbenchctl
  ansible.builtin.stat:
    path: "{{ bench_sweep_venv }}/bin/pgbenchctl"
  register: __bench_sweep_program

- name: Refuse a host without pgbenchctl
  ansible.builtin.assert:
    that: __bench_sweep_program.stat.exists
    fail_msg:
      - "{{ bench_sweep_venv }} has no pgbenchctl"
      - set bench_sweep_package to its wheel or its git URL
    quiet: true
