"""This package analyses the runs of `explain`, `calibrate` and `bisect`."""
