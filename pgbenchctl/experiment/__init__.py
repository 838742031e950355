"""This package turns a user's flags and files into a checked experiment, and its plan."""
