"""This package builds the reports of `explain`, `calibrate` and `bisect`."""
