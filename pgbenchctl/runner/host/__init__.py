"""This package reads the bench host's state, and manages our processes on it."""
