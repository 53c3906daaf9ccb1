"""The tools of the project `office`."""

from typing import Literal

from router import tool


@tool(read_only=True)
def weather(city: str) -> str:
    """Give the weather in a city now."""
    return "14°C, light rain"


@tool(read_only=True)
def parcel_status(tracking_number: str) -> str:
    """Say where a parcel is."""
    return "In Leeds, due on Thursday"


@tool
def book_room(room: Literal["small", "large"], hour: int) -> str:
    """Book a meeting room for today.

    Args:
        hour: When the meeting starts, from 0 to 23.
    """
    return "Booked"
