---
- name: Look for perf
  bench_packages_perf:
  environment: "{{ __bench_common_environment }}"
