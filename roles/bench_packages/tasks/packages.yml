---
# In check mode, the module would fail on a host without python3-apt.
- name: Install the missing packages
  ansible.builtin.apt:
    name: "{{ __bench_packages_missing }}"
    update_cache: false
    install_recommends: false
    fail_on_autoremove: true
    lock_timeout: "{{ __bench_packages_lock_seconds }}"
  when: __bench_packages_missing | length > 0 and not ansible_check_mode

- name: Name the new packages
  ansible.builtin.debug:
    msg: install {{ __bench_packages_missing | join(', ') }}
  changed_when: true
  when: __bench_packages_missing | length > 0
