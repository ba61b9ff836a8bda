import socket
from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext

from gateway import commands
from gateway.processes import roles
from gateway.processes.services import Services
from gateway.setup import migrating
from gateway.setup.actions import check_fit_to_serve, check_initialized, prepare


class Command(commands.Command):
    help = "Run the portal and API, the workers and the scheduler on this machine, or only one of them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=roles.port_number, default=8000)
        parser.add_argument(
            "--only", choices=roles.NAMES, help="Run this one role. It applies no migrations."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        only, host, port = options["only"], options["host"], options["port"]
        if not only:
            check_initialized()
            was_behind = migrating.is_behind()
            prepare(demo=False)
            if was_behind:
                roles.start_afresh()
        check_fit_to_serve()
        listener = roles.listen(host, port) if only in (None, *roles.LISTENING) else None
        port = listener.getsockname()[1] if listener else port
        roles.default_public_address(host, port)
        with Services(roles.processes(listener, only), is_patient=bool(only)) as services:
            if not only:
                services.wait_until(lambda: roles.is_healthy(host, port))
            if listener:
                self._announce(roles.url(host, port))
            try:
                services.run_until_stopped()
            finally:
                if listener:  # While the work in hand ends, a proxy is refused and tries another machine.
                    listener.shutdown(socket.SHUT_RD)

    def _announce(self, url: str) -> None:
        self.tell(gettext("Shuzha is running at %(url)s") % {"url": url})
