"""This package reads what sysbench prints."""
