"""What a cell of a file means, for each kind of question."""
