"""The published protocol, on the real sysbench."""
