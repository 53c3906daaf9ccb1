"""The `reyn` command: arguments, printing and exit codes."""
