"""The drodetect command, one file a subcommand."""
