"""This package compares the plans and profiles that an `explain` run took on each arm."""
