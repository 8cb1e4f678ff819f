"""The vo-agn command, a module per subcommand."""
