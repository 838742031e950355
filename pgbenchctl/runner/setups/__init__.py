"""This package loads a user's data, for every engine that runs a user's own SQL."""
