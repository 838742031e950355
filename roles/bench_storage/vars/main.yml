---
# These are the other bench hosts, also those that --limit leaves out.
__bench_storage_other_hosts: >-
  {{ (groups.pgbench_hosts | default([]) + ansible_play_hosts_all) | difference([inventory_hostname]) }}

# hostvars lacks a list that a play gives to all of its hosts.
__bench_storage_wipe_of_the_play: >-
  {{ [] if 'bench_storage_wipe' in hostvars[inventory_hostname] else bench_storage_wipe }}

__bench_storage_other_wipes: >-
  {{ __bench_storage_other_hosts | map('extract', hostvars)
     | map(attribute='bench_storage_wipe', default=__bench_storage_wipe_of_the_play) | select('iterable') | list }}

# Each is text or a list. A list can refer to a variable that its host lacks.
__bench_storage_wipe_of_other_hosts: >-
  {{ __bench_storage_other_wipes | select('string') | list
     + __bench_storage_other_wipes | reject('string') | map('select', 'defined') | flatten }}
