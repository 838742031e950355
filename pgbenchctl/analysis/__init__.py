"""The analysis turns samples into a report. It reads and writes nothing.

`runs` lays one run out as the rows of a draft, and `sources` does so for several sources. Both hand
the draft to `compare.compare`, which estimates the ratios, runs the checks and has
`verdicts.decide_verdicts` decide.
"""
