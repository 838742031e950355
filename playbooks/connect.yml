---
# This playbook runs before every other one on an inventory's hosts. It leaves an SSH connection open,
# with its socket in pgbenchctl_control_dir, and the controller follows a run through that.
# pgbenchctl_hosts can narrow the group to a list of names, separated by commas.
- name: Connect to the hosts
  hosts: "{{ pgbenchctl_hosts | default('all') }},&pgbench_hosts"
  gather_facts: false
  check_mode: false
  tags: [always]
  vars:
    pgbenchctl_control_path: >-
      {{ pgbenchctl_control_dir }}/{{ (inventory_hostname | hash('sha256'))[:16] }}
  tasks:
    # If an option has two values, ssh takes the first.
    - name: Set the connection options
      ansible.builtin.set_fact:
        pgbenchctl_remote: "{{ ansible_connection.split('.')[-1] != 'local' }}"
        ansible_python_interpreter: >-
          {{ ansible_python_interpreter | default(
            ansible_playbook_python if ansible_connection.split('.')[-1] == 'local' else '/usr/bin/python3') }}
        ansible_ssh_args: >-
          -o ControlMaster=auto -o ControlPersist=60s -o ControlPath={{ pgbenchctl_control_path }}
          {{ ansible_ssh_args | default(lookup('ansible.builtin.config', 'ssh_args', plugin_type='connection', plugin_name='ssh')) }}
          -o ServerAliveInterval=15 -o ServerAliveCountMax=4

    # This needs neither Python nor sudo, because the host may be measuring.
    - name: Log in
      ansible.builtin.raw: echo "uid $(id -u)"
      vars:
        ansible_become: false
      changed_when: false
      register: pgbenchctl_login

    - name: Return the connection's socket
      ansible.builtin.import_tasks: tasks/return_record.yml
      vars:
        pgbenchctl_record:
          control_path: "{{ pgbenchctl_control_path if pgbenchctl_remote else none }}"
