---
argument_specs:
  main:
    short_description: Start the detached runner
    options:
      bench_run_id: &id
        type: str
        required: true
        description: The name of the run's directory on the host.
      bench_run_work_dir: &work_dir
        type: str
        required: true
        description: The directory that holds runs on the host.
      bench_run_bundle:
        type: str
        required: true
        description: On the controller, the zip of the runner and its plan.
      bench_run_inputs:
        type: str
        required: true
        description: On the controller, the directory of setup and data files. It may be empty text.
      bench_run_host:
        type: dict
        required: true
        description: The part of the plan that depends on the host.
  collect:
    short_description: Stop the runner, fetch its results and remove the run from the host
    options:
      bench_run_id: *id
      bench_run_work_dir: *work_dir
      bench_run_fetch_dir:
        type: str
        required: true
        description: On the controller, the directory that gets an archive for each host.
