"""The built-in tools. A class with a tag in any module here is one, with no more to register."""
