"""This package lines up the tests of several sources, which need not name or run them alike."""
