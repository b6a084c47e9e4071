"""Training where the rows stay with their sites, which answer only with aggregates."""
