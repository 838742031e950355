"""This package reads and writes run directories. docs/runs.md describes their format."""
