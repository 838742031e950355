---
- name: Find out which system this is
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution, user]

- name: Refuse a system that the role is not made for
  ansible.builtin.assert:
    that:
      - ansible_facts.distribution in __bench_packages_oldest
      # Debian's testing and unstable have no version.
      - >-
        ansible_facts.distribution_version is not match('[0-9]')
        or ansible_facts.distribution_version is version(__bench_packages_oldest[ansible_facts.distribution], '>=')
    fail_msg:
      - this host runs {{ ansible_facts.distribution }} {{ ansible_facts.distribution_version }}, which cannot be provisioned
      - use Ubuntu 22.04 or later, or Debian 12 or later
    quiet: true

- name: Refuse a user who is not root
  ansible.builtin.assert:
    that: ansible_facts.effective_user_id == 0
    fail_msg:
      - installing packages needs root
      - "log in as a user who may use sudo, and run the role with become: true"
    quiet: true

# To apt, a name that ends in a hyphen is a package to remove.
- name: Refuse what is not the name of a package
  vars:
    __bench_packages_odd: "{{ __bench_packages_extra | reject('match', '[a-z0-9][a-z0-9+.-]*[a-z0-9+]\\Z') | list }}"
  ansible.builtin.assert:
    that: __bench_packages_odd | length == 0
    fail_msg:
      - "'{{ __bench_packages_odd | join(', ') }}' is not the name of a package"
      - give bench_packages_extra a list of plain names, such as [clang, gdb]
    quiet: true
