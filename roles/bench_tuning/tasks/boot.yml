---
- name: Set the knobs at every boot
  when: __bench_tuning_knobs.at_boot | length > 0
  block:
    - name: Write the script that tunes at boot
      ansible.builtin.template:
        src: tuning.sh.j2
        dest: "{{ __bench_tuning_script }}"
        mode: "0644"
      register: __bench_tuning_script_written

    # The slash has Ansible make the folder, which a fake root may lack.
    - name: Write pgbenchctl-tuning.service
      ansible.builtin.template:
        src: pgbenchctl-tuning.service
        dest: "{{ __bench_tuning_knobs.unit_dir }}/"
        mode: "0644"
      register: __bench_tuning_unit_written
      notify: Have systemd read its units again

    - name: Enable pgbenchctl-tuning.service
      ansible.builtin.systemd_service:
        name: "{{ __bench_tuning_service }}"
        enabled: true
      register: __bench_tuning_enabled
      when:
        - __bench_tuning_knobs.may_call_systemd
        - not (ansible_check_mode and __bench_tuning_unit_written is changed)

- name: Leave the knobs alone at boot
  when: __bench_tuning_knobs.at_boot | length == 0
  block:
    # Without the script, a unit of that name belongs to another state directory.
    - name: Look for the script that tunes at boot
      ansible.builtin.stat:
        path: "{{ __bench_tuning_script }}"
      register: __bench_tuning_old_script

    - name: Remove the tuning at boot
      ansible.builtin.file:
        path: "{{ item }}"
        state: absent
      loop:
        - "{{ __bench_tuning_knobs.unit_dir }}/multi-user.target.wants/{{ __bench_tuning_service }}"
        - "{{ __bench_tuning_knobs.unit_dir }}/{{ __bench_tuning_service }}"
        - "{{ __bench_tuning_script }}"
      when: __bench_tuning_old_script.stat.exists
      register: __bench_tuning_removed
      notify: Have systemd read its units again
