"""What is said about a result: its provenance and its summary."""
