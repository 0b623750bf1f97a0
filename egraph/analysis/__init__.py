"""What is known of a value: bits, ranges and float classes."""
