"""All that is said about a patient, and the public `Predictor`."""
