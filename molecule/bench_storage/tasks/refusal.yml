---
- name: Expect a refusal
  block:
    - name: Run the role
      ansible.builtin.include_role:
        name: bench_storage
        tasks_from: "{{ case.tasks }}"
      vars:
        bench_storage_device: "{{ case.device }}"
        bench_storage_filesystem: ext4
        bench_storage_wipe: "{{ case.wipe }}"

    - name: Fail, since the role did not
      ansible.builtin.fail:
  rescue:
    - name: Check the refusal
      ansible.builtin.assert:
        that:
          - ansible_failed_result.refused | default(false)
          - case.says in ansible_failed_result.msg

    - name: Keep its hint
      ansible.builtin.set_fact:
        hints: "{{ hints | default([]) + [ansible_failed_result.hint] }}"
