---
- name: Try {{ case.name }}
  become: "{{ case.become | default(true) }}"
  block:
    - name: Run the role
      ansible.builtin.include_role:
        name: bench_packages
        tasks_from: "{{ case.entry | default('main') }}"
      vars:
        bench_packages_extra: "{{ case.extra | default([]) }}"
        bench_packages_locales: "{{ case.locales | default([]) }}"
        __bench_packages_oldest: "{{ case.oldest | default({'Debian': '12', 'Ubuntu': '22.04'}) }}"

    - name: Fail, since the role did not
      ansible.builtin.fail:
        msg: it was accepted
  rescue:
    - name: Check the refusal
      ansible.builtin.assert:
        that:
          - case.says in (ansible_failed_result.results | default([ansible_failed_result]) | last).msg[0]
          - ansible_failed_result is not changed
        quiet: true
