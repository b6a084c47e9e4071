"""Why a model says what it says. Functions of arrays and of a predict callable."""
