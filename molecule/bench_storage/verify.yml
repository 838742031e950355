---
- name: Check the mount, the refusals and check mode
  hosts: pgbench_hosts
  gather_facts: false
  vars_files: [vars/main.yml]
  tasks:
    # Read-only, so that the kernel writes nothing between the two hashes.
    - name: Mount it again from fstab
      ansible.builtin.command:
        argv: "{{ item + [bench_storage_mount_point] }}"
      loop:
        - [umount]
        - [mount, --read-only, --fstab, "{{ bench_storage_fstab }}"]
        - [findmnt, --noheadings, "--output=FSTYPE,OPTIONS", --mountpoint]
      register: mounted
      changed_when: true

    - name: Hash the disks and fstab
      ansible.builtin.command: &hash
        argv: [sha1sum, "{{ blank }}", "{{ taken }}", "{{ bench_storage_fstab }}"]
      register: before
      changed_when: false

    - name: Ask for a disk that holds data, and for one that is listed but in use
      ansible.builtin.include_tasks: tasks/refusal.yml
      loop:
        - {tasks: main, device: "{{ taken }}", wipe: [], says: holds ext4}
        - {tasks: check, device: "{{ blank }}", wipe: ["{{ blank }}"], says: is in use}
      loop_control:
        loop_var: case

    - name: See what a wipe would change
      ansible.builtin.import_role:
        name: bench_storage
      vars:
        bench_storage_device: "{{ taken }}"
        bench_storage_filesystem: ext4
        bench_storage_wipe: ["{{ hints[0] | regex_search('content-[0-9a-f]+') }}"]
      check_mode: true

    - name: Hash them again
      ansible.builtin.command: *hash
      register: after
      changed_when: false

    - name: Check that it is mounted as asked, and that nothing changed
      ansible.builtin.assert:
        that:
          - mounted.results[-1].stdout is match('xfs .*noatime')
          - bench_storage_result is changed
          - "'wipe ext4 from ' ~ (taken | realpath) in bench_storage_result.changes"
          - after.stdout == before.stdout
