"""Each format renders any document, and knows none of its sections."""
