---
# The folder's random end makes the name unique among the runs of all hosts.
__bench_sweep_name: >-
  {{ inventory_hostname | regex_replace('^-|[^A-Za-z0-9._-]', '_') }}-{{ __bench_sweep_folder.path | split('-') | last }}
__bench_sweep_fetched: "{{ bench_sweep_destination | realpath }}/{{ __bench_sweep_name }}"

# On the host, pgbenchctl has no inventory. So it is given the variables that a sweep reads.
__bench_sweep_names: >-
  {{ query('ansible.builtin.varnames', '^bench_host_(user|cache_dir|work_dir)$', '^bench_storage_(device|state_dir)$',
           '^bench_tuning_(?!result)', '^pg_server_channel$', '^pg_build_(mirror|tag_repository|install_packages|jobs)$') }}
__bench_sweep_variables: "{{ dict(__bench_sweep_names | zip(query('ansible.builtin.vars', *__bench_sweep_names))) }}"
