"""This package observes what else changed along with a test. That proves no cause."""
