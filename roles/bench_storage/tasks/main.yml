---
# A task's warnings show when it ends, so an earlier one gives them.
- name: Warn of what would be lost
  ansible.builtin.import_tasks: check.yml

- name: Format and mount the bench device
  bench_storage_prepare:
    device: "{{ bench_storage_device }}"
    filesystem: "{{ bench_storage_filesystem }}"
    mount_point: "{{ bench_storage_mount_point }}"
    mount_options: "{{ bench_storage_mount_options }}"
    wipe: "{{ bench_storage_wipe }}"
    wipe_of_other_hosts: "{{ __bench_storage_wipe_of_other_hosts }}"
    fstab: "{{ bench_storage_fstab }}"
    state_dir: "{{ bench_storage_state_dir }}"
  register: bench_storage_result
  when: bench_storage_device is truthy
