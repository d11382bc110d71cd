"""The hook's way to turbod's programs: the run's settings, its helper process, and the wire format."""
