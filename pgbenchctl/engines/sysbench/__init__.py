"""The sysbench engine runs the published protocol with the real sysbench."""
