"""The analysis turns samples into a report. It reads and writes nothing.

`runs.compare_run` and `sources.compare_sources` lay samples out as the rows of a draft. Both then
hand the draft to `compare.compare`, which estimates the ratios, runs the checks and has
`verdicts.decide_verdicts` decide.
"""
