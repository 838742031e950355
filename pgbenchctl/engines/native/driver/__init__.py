"""The native driver has the native client send the statements of the sysbench suites."""
