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
