"""Finding texts by their words, with SQLite's FTS5."""
