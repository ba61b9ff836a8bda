"""A pool of web or lookup processes, under Gunicorn."""

import os
import resource
import socket
from wsgiref.types import WSGIApplication

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.urls import get_resolver
from django.utils.log import configure_logging
from gunicorn.app.base import BaseApplication

from gateway.processes.worker import Share, Worker
from gateway.web.bodies import measuring_chunks


def application() -> WSGIApplication:
    get_resolver().reverse_dict  # noqa: B018 (It loads every view, which the first request would wait for.)
    return measuring_chunks(WSGIHandler())


class Pool(BaseApplication):
    def __init__(
        self, name: str, listener: socket.socket, share: Share | None, *, processes: int, threads: int
    ) -> None:
        self.share = share
        self.options = {
            "proc_name": f"shuzha {name}",
            "bind": f"fd://{os.dup(listener.fileno())}",
            "workers": processes,
            "threads": threads,
            "worker_class": Worker,
            "preload_app": True,
            "timeout": 120,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        # Again, since Gunicorn has added a handler of its own, which would quote a malformed request.
        configure_logging(settings.LOGGING_CONFIG, settings.LOGGING)
        # Each idle connection holds a descriptor, and a service manager may allow only 1,024 unless asked.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        return application()
