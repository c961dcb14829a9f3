"""From what users type to one word graph, and from words to phones."""
