"""Whoever runs a command has no account here, so the log records what the machine knows of them."""

import os
import pwd
import socket


def at_the_shell() -> str:
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # As in a container.
        user = str(os.getuid())
    through = f" (sudo by {name})" if (name := os.environ.get("SUDO_USER")) else ""
    return f"{user}@{socket.gethostname()}{through}"
