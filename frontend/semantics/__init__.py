"""What each operation means: one table, and its instances."""
