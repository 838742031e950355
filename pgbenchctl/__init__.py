"""Compares the speed of PostgreSQL servers. The command line is the only public interface."""

__version__ = "0.1.0"
