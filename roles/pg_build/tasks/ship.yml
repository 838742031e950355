---
# Only temporary directories change here, so check mode does it all. pg_build_plan removes the inbox.
- name: See which sources the host has
  pg_build_inbox:
    cache_dir: "{{ pg_build_cache_dir }}"
  register: __pg_build_inbox

# Hosts may differ in their builds, and hostvars has no play or role variables.
- name: Note what the host needs
  ansible.builtin.set_fact:
    __pg_build_request:
      host: "{{ inventory_hostname }}"
      builds: "{{ pg_build_builds }}"
      held: "{{ __pg_build_inbox.held }}"

- name: Ship the sources
  check_mode: false
  diff: false
  block:
    - name: Pack the sources  # noqa: run-once[task]
      pg_build_pack:
        requests: >-
          {{ ansible_play_batch | map('extract', hostvars)
             | selectattr('__pg_build_request', 'defined')
             | map(attribute='__pg_build_request') | list }}
      register: __pg_build_packed
      run_once: true
      delegate_to: localhost
      # These are variables, since those that an inventory sets for all hosts outrank keywords.
      vars: &on_the_controller
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"

    # With no host left, nothing would tidy the controller. A lost one drops out at its next task.
    - name: Send the sources
      ansible.builtin.copy:
        src: "{{ __pg_build_packed.parcels[inventory_hostname] }}"
        dest: "{{ __pg_build_inbox.file }}"
        mode: "0600"
      register: __pg_build_sent
      changed_when: false
      ignore_unreachable: true
  always:
    - name: Remove the packed sources  # noqa: run-once[task]
      ansible.builtin.file:
        path: "{{ __pg_build_packed.directory }}"
        state: absent
      when: __pg_build_packed is succeeded
      changed_when: false
      run_once: true
      delegate_to: localhost
      vars: *on_the_controller

    - name: Remove the inbox of a host that was sent nothing
      ansible.builtin.file:
        path: "{{ __pg_build_inbox.directory }}"
        state: absent
      when: __pg_build_packed is failed or __pg_build_sent is failed
      changed_when: false
