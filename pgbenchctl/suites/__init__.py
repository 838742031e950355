"""This package holds the built-in suites as data, each defined once for all engines."""
