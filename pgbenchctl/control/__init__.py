"""This package starts, follows, resumes and finishes runs."""
