"""The ways in. Each turns its protocol's messages into `Incoming`s for the intake."""
