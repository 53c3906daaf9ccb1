"""Which person a command's --user and --channel mean."""

from router.access.people import Person, checked_id, namesakes
from router.access.sender import OWNER, Sender, named_sender
from router.cli import output
from router.errors import InputError
from router.settings import load_settings
from router.storage.layout import Layout

LOCAL = "local"


def channel_named(option: str | None) -> str:
    """People whom Python or a command named are on no channel, which is typed as `local`."""
    return "" if option in (None, LOCAL) else str(option)


def described(person: Person) -> str:
    return f"{output.excerpt(person.id, 60)} ({person.channel or LOCAL})"


def meant(layout: Layout, user: str | None, channel: str | None) -> Person | None:
    """With no channel: the local one if they exist, or else the only one. None is the owner."""
    if user is None:
        if channel:
            raise InputError("--channel goes with --user")
        return None
    person = Person(checked_id(user, "user"), channel_named(channel))
    if channel or not (known := namesakes(layout, user)):
        return person
    if person in known and known[1:]:
        output.note(f"This is {described(person)}. --channel names another with that id.")
        return person
    return _only(known)


def sender_meant(layout: Layout, user: str | None, channel: str | None) -> Sender:
    """Like `meant`, with the groups that they have. It may be a guest, who is no person."""
    person = meant(layout, user, channel)
    return named_sender(load_settings(layout), person.id, person.channel) if person else OWNER


def stored(layout: Layout, user: str | None, channel: str | None) -> Person | None:
    """Like `meant`, but a slip in the id must not read as a person who has nothing."""
    if (person := meant(layout, user, channel)) and person not in namesakes(layout, person.id):
        raise InputError(f"nothing is stored about {described(person)}; see `reyn people list`")
    return person


def exactly(layout: Layout, user: str, channel: str | None) -> Person:
    """Like `stored`, but an id that several people have needs its channel."""
    known = namesakes(layout, user)
    person = _only(known) if known and not channel else stored(layout, user, channel)
    assert person
    return person


def _only(known: list[Person]) -> Person:
    if known[1:]:
        channels = ", ".join(sorted(person.channel or LOCAL for person in known))
        raise InputError(f"{len(known)} people have that id; add --channel with one of: {channels}")
    return known[0]
