"""This package observes what else changed along with a test, and how its rounds varied.

An observation proves no cause, and has no effect on a verdict.
"""
