"""Models, scores, fusion and events."""
