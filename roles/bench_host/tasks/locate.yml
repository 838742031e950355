---
- name: Choose the cache and work directories
  bench_host_locate:
    cache_dir: "{{ bench_host_cache_dir }}"
    work_dir: "{{ bench_host_work_dir }}"
    user: "{{ bench_host_user }}"
  register: bench_host_found
