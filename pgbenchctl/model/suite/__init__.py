"""These types say what a suite is made of. The suites themselves are in `pgbenchctl.suites`."""
