"""The output of `explain`."""
