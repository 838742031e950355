---
- name: Check what the roles made, and what they refuse
  hosts: pgbench_hosts
  gather_facts: false
  tasks:
    - name: Ask the server for its version
      ansible.builtin.command:
        argv: ["{{ scratch }}/cache/servers/18.4____/bin/postgres", --version]
      changed_when: false
      register: version

    - name: Check the server and the config
      vars:
        conf: "{{ lookup('ansible.builtin.file', scratch + '/conf/x10b.conf') }}"
      ansible.builtin.assert:
        that:
          - version.stdout is search('18\.4$')
          - conf is search("shared_buffers = '2944MB'")
          - conf is search("io_method = 'sync'")
          - conf is search("jit = 'on'")
          - conf is search("application_name = 'it''s'")

    - name: Try an unknown preset
      block:
        - name: Render it
          ansible.builtin.include_role:
            name: pg_config
          vars:
            pg_config_dir: "{{ scratch }}/refused"
            pg_config_files: [{name: a.conf, preset: a9}]
      rescue:
        - name: Keep the refusal
          ansible.builtin.set_fact:
            refusal: "{{ ansible_failed_result.msg }}"

    - name: Check that it was refused with nothing written
      ansible.builtin.assert:
        that:
          - refusal is search('unknown preset a9')
          - (scratch + '/refused') is not exists
