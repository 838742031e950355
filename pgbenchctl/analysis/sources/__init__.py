"""This package compares several sources, which need not name or run their tests alike.

`comparison` goes through the steps: it reads each source's `arms` into `series`, finds those that
line up (`matching`), lays them out as `rows` in `groups`, and adds the `checks` that only several
sources need. Those include `repeats`, and `same_work`, which compares the runs' `setups`.
"""
