"""Who is speaking, and what a turn may reach on their behalf."""
