"""These untimed passes run a script to see its plans and its answers."""
