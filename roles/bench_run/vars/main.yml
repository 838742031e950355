---
__bench_run_dir: "{{ bench_run_work_dir }}/{{ bench_run_id }}"
