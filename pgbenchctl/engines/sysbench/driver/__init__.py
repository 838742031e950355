"""The sysbench driver runs the published protocol on the real sysbench."""
