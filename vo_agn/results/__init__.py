"""What is said about a result."""
