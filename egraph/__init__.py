"""Rules, analyses, facts, and saturation on egglog."""
