---
- name: Work out the settings
  ansible.builtin.import_tasks: resolve.yml

# A mode would also be forced on a directory that exists, such as a data directory.
- name: Create the directory for the configs  # noqa: risky-file-permissions
  ansible.builtin.file:
    path: "{{ pg_config_dir }}"
    state: directory

- name: Render the configs
  ansible.builtin.template:
    src: postgresql.conf.j2
    dest: "{{ pg_config_dir }}/{{ item.name }}"
    mode: "0644"
  loop: "{{ pg_config_resolved.files }}"
  loop_control:
    label: "{{ item.name }}"
