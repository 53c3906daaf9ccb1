"""The Telegram channel. Needs the extra `telegram`."""
