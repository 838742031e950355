"""An untimed pass on instrumented builds finds which tests run the functions that differ."""
