"""This package reads and writes run directories. docs/run-directory.md describes their format."""
