"""An instrumented build shows which functions a patch changes, and which of them a test runs."""
