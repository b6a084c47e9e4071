"""Steps that protect patients, and the measurement of what each one achieves."""
