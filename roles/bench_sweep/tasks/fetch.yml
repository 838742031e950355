---
# A sweep that is refused leaves none.
- name: Look for the run directory
  ansible.builtin.stat:
    path: "{{ __bench_sweep_folder.path }}/{{ __bench_sweep_name }}"
  register: __bench_sweep_run

- name: Bring it to the controller
  when: __bench_sweep_run.stat.exists
  block:
    # fetch takes no directory, and Ansible has no module that packs one.
    - name: Pack the run directory  # noqa: command-instead-of-module
      ansible.builtin.command:
        argv: [tar, --create, --gzip, "--file={{ __bench_sweep_name }}.tar.gz", "{{ __bench_sweep_name }}"]
        chdir: "{{ __bench_sweep_folder.path }}"
      changed_when: true

    - name: Fetch the archive
      ansible.builtin.fetch:
        src: "{{ __bench_sweep_folder.path }}/{{ __bench_sweep_name }}.tar.gz"
        dest: "{{ __bench_sweep_fetched }}.tar.gz"
        flat: true

    - name: Unpack it on the controller
      delegate_to: localhost
      # These are variables, since those that an inventory sets for all hosts outrank keywords.
      vars:
        ansible_connection: local
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      block:
        # unarchive needs GNU's tar, which a Mac lacks.
        - name: Unpack the archive  # noqa: command-instead-of-module
          ansible.builtin.command:
            argv: [tar, -x, -o, -f, "{{ __bench_sweep_name }}.tar.gz"]
            chdir: "{{ __bench_sweep_fetched | dirname }}"
          changed_when: true

        - name: Remove the archive
          ansible.builtin.file:
            path: "{{ __bench_sweep_fetched }}.tar.gz"
            state: absent
