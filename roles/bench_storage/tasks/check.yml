---
- name: Check that the bench device is safe to use
  bench_storage_prepare:
    device: "{{ bench_storage_device }}"
    filesystem: "{{ bench_storage_filesystem }}"
    mount_point: "{{ bench_storage_mount_point }}"
    mount_options: "{{ bench_storage_mount_options }}"
    wipe: "{{ bench_storage_wipe }}"
    wipe_of_other_hosts: "{{ __bench_storage_wipe_of_other_hosts }}"
    fstab: "{{ bench_storage_fstab }}"
    state_dir: "{{ bench_storage_state_dir }}"
    only_refuse: true
  when: bench_storage_device is truthy
