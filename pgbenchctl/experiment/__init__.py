"""From user input to a checked, resolved plan."""
