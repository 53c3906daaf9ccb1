"""What tuning leaves for an agent's turns: notes, labelled examples, and the gate."""
