"""These modules find the settings that had nothing to do in a run, and say what would test them.

Each reason and each piece of advice must be true of the run, and not only of the usual one.
"""
