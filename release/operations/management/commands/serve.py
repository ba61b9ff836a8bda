from argparse import ArgumentParser
from typing import Any, NoReturn

from django.utils.translation import gettext

from gateway import commands
from gateway.processes import roles
from gateway.processes.services import Services, port_number
from gateway.setup.actions import check_fit_to_serve, check_initialized, prepare


class Command(commands.Command):
    help = "Run the portal and API, the workers and the scheduler on this machine, or only one of them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=port_number, default=8000)
        parser.add_argument(
            "--only", choices=roles.NAMES, help="Become this one process. It applies no migrations."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["only"]:
            check_fit_to_serve()
            self._become(options["only"], options["host"], options["port"])
        check_initialized()
        prepare(demo=False)
        check_fit_to_serve()
        with Services(host=options["host"], port=options["port"]) as services:
            services.wait_until(services.is_healthy)
            self._announce(services.url)
            services.run_until_stopped()

    def _become(self, role: str, host: str, port: int) -> NoReturn:
        listener = roles.listen(host, port) if role == "web" else None
        if listener:
            port = listener.getsockname()[1]
            self._announce(roles.url(host, port))
        roles.default_public_address(host, port)
        roles.become(role, listener)

    def _announce(self, url: str) -> None:
        self.tell(gettext("Shuzha is running at %(url)s") % {"url": url})
