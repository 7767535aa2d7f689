"""One function per command. Each takes the site and the parsed arguments, and may return an exit code."""
