---
# These tasks change nothing but apt's lists. They use apt's own programs, since a bare host has
# no python3-apt. vars/main.yml works out what is missing from their output.
- name: Look at the place for the runner's environment
  ansible.builtin.stat:
    path: "{{ item }}"
    follow: "{{ item != __bench_packages_venv }}"
    get_checksum: false
  loop: [/opt, /opt/pgbenchctl, "{{ __bench_packages_venv }}"]
  register: __bench_packages_places

- name: Refuse a place that is taken, or closed to other users
  vars:
    __bench_packages_opt: "{{ __bench_packages_places.results[0].stat }}"
    __bench_packages_found: "{{ __bench_packages_places.results[1:] | map(attribute='stat') | selectattr('exists') | list }}"
  ansible.builtin.assert:
    that:
      - __bench_packages_opt.xoth | default(true)
      - __bench_packages_found | map(attribute='isdir') is all
      # It is no mount point.
      - __bench_packages_found | map(attribute='dev') | unique | length <= 1
    fail_msg:
      - "{{ __bench_packages_venv }} is a file, a link or a mount point, or other users cannot reach it"
      - "move that away, or run: sudo chmod o+x /opt"
    quiet: true

- name: List the installed packages
  ansible.builtin.command:
    argv: [dpkg-query, --show, '--showformat=${db:Status-Status} ${Package},${Provides}\n']
    expand_argument_vars: false
  register: __bench_packages_listing
  check_mode: false
  changed_when: false

- name: List the generated locales
  ansible.builtin.command: locale --all-locales
  register: __bench_packages_generated
  check_mode: false
  changed_when: false

- name: Note the missing packages
  ansible.builtin.set_fact:
    __bench_packages_missing: "{{ __bench_packages_wanted | unique | reject('in', __bench_packages_installed) | list }}"

- name: See whether apt can install them
  when: __bench_packages_missing | length > 0 and not ansible_check_mode
  block:
    # One dead source need not stop us, so a failure matters only if a package is then unknown.
    - name: Refresh apt's lists  # noqa: command-instead-of-module
      ansible.builtin.command: apt-get update --error-on=any
      register: __bench_packages_update
      until: "'Could not get lock' not in __bench_packages_update.stderr"
      retries: "{{ __bench_packages_lock_seconds // 5 }}"
      delay: 5
      changed_when: false
      failed_when: false

    # Unlike a simulation, this takes dpkg's lock, and so waits for an upgrade that is half done.
    - name: Wait for any other user of apt  # noqa: command-instead-of-module
      ansible.builtin.command: apt-get check --option=DPkg::Lock::Timeout={{ __bench_packages_lock_seconds }}
      changed_when: false
      failed_when: false

    - name: Simulate the install
      ansible.builtin.command:
        argv: "{{ __bench_packages_simulation + __bench_packages_missing }}"
      register: __bench_packages_trial
      changed_when: false
      failed_when: false

    - name: Refuse packages that are unknown, or that would remove others
      ansible.builtin.assert:
        that: __bench_packages_trial.rc == 0
        fail_msg:
          - "apt cannot install the packages:\n{{ __bench_packages_complaints | join('\n') }}"
          - >-
            check the spelling in bench_packages_extra, and the host's apt sources and proxy.
            On Ubuntu, sysbench and python3-venv need the universe component
        quiet: true

    - name: Refuse a package that brings a PostgreSQL server
      vars:
        __bench_packages_servers: "{{ __bench_packages_trial.stdout | regex_findall('(?m)^Inst (postgresql-[0-9.]+) [(]') }}"
      ansible.builtin.assert:
        that: __bench_packages_servers | length == 0
        fail_msg:
          - bench_packages_extra would install {{ __bench_packages_servers | join(', ') }}, a server that starts at every boot
          - "leave out the package that needs it: a sweep brings its own servers"
        quiet: true

    - name: Warn of upgrades
      vars:
        __bench_packages_upgrades: "{{ __bench_packages_trial.stdout | regex_findall('(?m)^Inst ([^ ]+) \\[') }}"
      ansible.builtin.debug:
        msg: The new packages need an upgrade of {{ __bench_packages_upgrades | join(', ') }}.
      when: __bench_packages_upgrades | length > 0

# The list comes with the package locales, which is only unpacked here if it is not installed.
- name: Read the list of supported locales
  ansible.builtin.shell:
    cmd: |
      set -e -o pipefail
      cat /usr/share/i18n/SUPPORTED && exit
      folder=$(mktemp --directory)
      trap 'rm -r "$folder"' EXIT
      cd "$folder"
      apt-get download -qq locales
      dpkg-deb --fsys-tarfile ./*.deb | tar --extract --to-stdout ./usr/share/i18n/SUPPORTED
    executable: /bin/bash
  register: __bench_packages_supported
  check_mode: false
  changed_when: false
  when:
    - __bench_packages_missing_locales | reject('eq', __bench_packages_usual_locale) | list | length > 0
    - not (ansible_check_mode and 'locales' in __bench_packages_missing)

- name: Refuse an unknown locale
  ansible.builtin.assert:
    that: item | lower | replace('-', '') in __bench_packages_locale_lines
    fail_msg:
      - unknown locale '{{ item }}' in bench_packages_locales
      - choose from /usr/share/i18n/SUPPORTED, such as de_DE.UTF-8
    quiet: true
  loop: "{{ __bench_packages_missing_locales }}"
  when: __bench_packages_supported is not skipped
