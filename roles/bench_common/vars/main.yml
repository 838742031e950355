---
# Some programs read these names only in small letters, and others only in capitals.
__bench_common_proxy:
  http_proxy: "{{ bench_host_proxy }}"
  https_proxy: "{{ bench_host_proxy }}"
  no_proxy: "{{ bench_host_no_proxy | default('localhost,127.0.0.1') }}"
  HTTP_PROXY: "{{ bench_host_proxy }}"
  HTTPS_PROXY: "{{ bench_host_proxy }}"
  NO_PROXY: "{{ bench_host_no_proxy | default('localhost,127.0.0.1') }}"

# Every task that may download something has this environment.
__bench_common_environment: >-
  {{ __bench_common_proxy if bench_host_proxy | default('') is truthy else {} }}

# bench_tuning acts on these, and a sweep checks that it has.
__bench_common_tuning_wishes:
  governor: "{{ bench_tuning_governor | default(none) }}"
  turbo: "{{ bench_tuning_turbo | default(none) }}"
  smt: "{{ bench_tuning_smt | default(none) }}"
  transparent_huge_pages: "{{ bench_tuning_transparent_huge_pages | default(none) }}"
  huge_pages: "{{ bench_tuning_huge_pages | default(none) }}"
  swappiness: "{{ bench_tuning_swappiness | default(none) }}"
  quiet_timers: "{{ bench_tuning_quiet_timers | default(none) }}"
