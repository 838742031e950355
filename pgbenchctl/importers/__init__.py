"""This package reads what pgbench, sysbench and mytools leave behind. See docs/compare.md."""
