"""The `reyn` command: arguments, printing and exit codes.

Modules here import the session, Rich and the rest inside the commands that need them, so that
every other command starts quickly.
"""
