"""These modules build the reports of a whole folder of runs: `runs` and `history`."""
