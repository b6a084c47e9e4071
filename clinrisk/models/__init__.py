"""The networks and the maps that turn their scores into risks."""
