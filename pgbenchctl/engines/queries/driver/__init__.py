"""This package runs the tests of a query suite on the bench host."""
