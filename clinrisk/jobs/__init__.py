"""Long work, run in its own process so that it outlives a click or a closed tab."""
