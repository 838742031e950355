"""This package lines up the ratios of many runs, and finds where they stepped."""
