"""These types hold a comparison. Their fields are the keys of the report's JSON."""
