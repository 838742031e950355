---
- name: Look at the host
  bench_host_locate:
    purpose: "{{ bench_host_purpose }}"
    cache_dir: "{{ bench_host_cache_dir }}"
    work_dir: "{{ bench_host_work_dir }}"
    user: "{{ bench_host_user }}"
    storage_state_dir: "{{ bench_storage_state_dir | default('/etc/pgbenchctl') }}"
    device: "{{ bench_storage_device | default('') }}"
    tuning_root: "{{ bench_tuning_root | default('/') }}"
    tuning_state_dir: "{{ bench_tuning_state_dir | default('/etc/pgbenchctl') }}"
    tuning_wishes: "{{ __bench_common_tuning_wishes }}"
  register: bench_host_found
