---
# This fails after an upgrade of the system's Python too, which then has other site-packages.
- name: Try the runner's environment
  ansible.builtin.command:
    argv:
      - "{{ __bench_packages_venv }}/bin/python"
      - -IB
      - -c
      - import pip, psycopg, rattler; assert psycopg.pq.__impl__ == 'binary'
  register: __bench_packages_tried
  check_mode: false
  changed_when: false
  failed_when: false

- name: Remove the runner's broken environment
  ansible.builtin.file:
    path: "{{ __bench_packages_venv }}"
    state: absent
  when: __bench_packages_tried.rc != 0

- name: Let all users enter /opt/pgbenchctl
  ansible.builtin.file:
    path: "{{ __bench_packages_venv | dirname }}"
    state: directory
    mode: a+rx

- name: Install psycopg and py-rattler into /opt/pgbenchctl/venv
  ansible.builtin.pip:
    name: "{{ __bench_packages_requirements }}"
    virtualenv: "{{ __bench_packages_venv }}"
    virtualenv_command: /usr/bin/python3 -m venv
    extra_args: "--only-binary=:all: --no-cache-dir --no-input --disable-pip-version-check"
    umask: "0022"
  when: not ansible_check_mode

# In check mode, the module would fail on a host without python3-packaging.
- name: Foresee the runner's environment
  ansible.builtin.debug:
    msg: install psycopg and py-rattler into {{ __bench_packages_venv }}
  changed_when: true
  when: ansible_check_mode and __bench_packages_tried.rc != 0

- name: Let all users read the runner's environment
  ansible.builtin.file:
    path: "{{ __bench_packages_venv }}"
    mode: a+rX
    recurse: true
    follow: false
  when: __bench_packages_tried.rc == 0
