"""This package works out the figures that only the Insert Benchmark reports."""
