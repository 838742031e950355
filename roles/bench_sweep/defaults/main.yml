---
bench_sweep_files: []
bench_sweep_package: ""
bench_sweep_python: /usr/bin/python3
bench_sweep_venv: /opt/pgbenchctl/controller
bench_sweep_destination: pgbenchctl-runs
