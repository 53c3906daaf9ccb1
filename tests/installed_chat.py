"""Chats through an installed `reyn`, far from the checkout: python -m tests.installed_chat REYN"""

import subprocess
import sys
import tempfile

from router.testing import act, op, reply
from tests.support import ModelServer


def main(command):
    with ModelServer() as server, tempfile.TemporaryDirectory() as folder:
        server.answer("not a decision", act(op("write", "a.txt", content="x")), reply("Written."))
        init = [command, "init", "--model", "test", "--api-base", server.url]
        subprocess.run(init, cwd=folder, check=True)
        said = subprocess.check_output([command, "chat", "-m", "hi"], cwd=folder, text=True)
        assert said == "Written.\n", said
    print(f"{command} chats")


if __name__ == "__main__":
    main(sys.argv[1])
