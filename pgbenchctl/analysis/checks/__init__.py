"""A check looks at a draft report and returns warnings. It changes nothing.

A warning that withholds verdicts is a `verdicts.Finding`, which names the results. To add a
warning, add its code to `WarningCode` and yield it from the check that it belongs to. The checks
that only `compare` needs are in `sources/checks.py`.
"""
