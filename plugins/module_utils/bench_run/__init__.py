"""This package has what the module bench_runner needs."""
