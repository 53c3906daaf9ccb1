"""Files and folders: where they lie, how they are read and written, and waiting for them."""
