"""The tools. Each takes the workbench and a way to report progress, and then its caller's arguments."""
