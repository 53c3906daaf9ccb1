"""One agent's turn: snapshot, run the phases, commit."""
