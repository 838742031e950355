---
# CleanVariables and Cache, in pgbenchctl/hosts/playbooks.py, describe the variables and the result.
- name: List and free the cache
  hosts: pgbench_hosts
  gather_facts: false
  become: "{{ pgbenchctl_remote | default(false) }}"
  vars:
    bench_host_purpose: clean
  tasks:
    - name: Find the host's cache
      ansible.builtin.import_role:
        name: bench_host
        tasks_from: locate

    - name: List the entries, and remove the chosen ones
      bench_host_clean:
        cache_dir: "{{ bench_host_found.cache_dir }}"
        entries: "{{ clean_entries }}"
      check_mode: "{{ clean_dry_run }}"
      register: cleaned

    - name: Return the cache's entries
      ansible.builtin.import_tasks: tasks/return_record.yml
      vars:
        pgbenchctl_record:
          directory: "{{ bench_host_found.cache_dir }}"
          entries: "{{ cleaned.entries }}"
