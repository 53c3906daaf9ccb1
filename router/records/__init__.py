"""What is stored about people and conversations: finding, exporting, erasing and pruning it."""
