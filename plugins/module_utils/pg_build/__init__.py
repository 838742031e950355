"""This package has the code that the pg_build role's modules share. It needs only Python 3.10."""
