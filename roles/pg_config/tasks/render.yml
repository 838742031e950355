---
# This is for a caller that ships the files itself. pg_config_rendered has their texts, by name.
- name: Work out the settings
  ansible.builtin.import_tasks: resolve.yml

- name: Render the configs in memory
  ansible.builtin.set_fact:
    pg_config_rendered: >-
      {{ pg_config_rendered | default({})
         | combine({item.name: lookup('ansible.builtin.template', 'postgresql.conf.j2')}) }}
  loop: "{{ pg_config_resolved.files }}"
  loop_control:
    label: "{{ item.name }}"
