from tests.daemon.test_http import CHANNELS, Api, group
from tests.support import write_entry


def test_an_idle_daemon_reads_new_entries_before_a_turn_needs_them(live, start):
    live.settings(channels=CHANNELS, peer_groups={"owner": group(["default"], ["me"], "write")})
    write_entry(live, "user_a", "A", "words")
    api = Api(start())
    api.say("hi")
    live.write(".reyn/memory/user_bad.md", b"\xff")
    api.daemon.wait_for("passing over a memory entry")
