---
- name: Look for sysbench
  bench_packages_sysbench:
    program: "{{ bench_packages_sysbench }}"
  environment: "{{ __bench_common_environment }}"
  register: bench_packages_for_sysbench
