"""Storage only: models, datasets, jobs, accounts and the log, in one SQLite file."""
