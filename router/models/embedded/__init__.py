"""The model that runs on this machine, from the extra `local`."""
