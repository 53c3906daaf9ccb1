"""Labelled cases: running them, scoring them, and tuning against them."""
