"""The shapes of characters: their bitmaps, and how much of them an embedding holds."""
