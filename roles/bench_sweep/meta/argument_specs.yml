---
argument_specs:
  main:
    short_description: Run a sweep on the host, and fetch its run directory
    options:
      bench_sweep_arguments:
        type: list
        elements: str
        required: true
        description: The words after `pgbenchctl sweep`. Quote the numbers.
      bench_sweep_files:
        type: list
        elements: str
        default: []
        description: Files and folders on the controller, which the arguments name by their last part.
      bench_sweep_package:
        type: str
        default: ""
        description: >-
          A wheel of pgbenchctl on the controller, or a URL that pip takes. Empty means that it is
          installed already.
      bench_sweep_python:
        type: str
        default: /usr/bin/python3
        description: A Python 3.11 or later on the host, to install it with.
      bench_sweep_venv:
        type: str
        default: /opt/pgbenchctl/controller
        description: The environment on the host that has pgbenchctl.
      bench_sweep_destination:
        type: str
        default: pgbenchctl-runs
        description: The folder on the controller for the runs, from Ansible's working directory.
