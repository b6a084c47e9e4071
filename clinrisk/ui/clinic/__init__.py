"""The parts of the clinicians' pages."""
