"""Suites as data, defined once for every engine."""
