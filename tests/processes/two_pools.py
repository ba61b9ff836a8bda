"""The two pools of `serve`, with one thread each and an application that tells who answered."""

import json
import os

import django
from django.conf import settings


def main():
    django.setup()
    from gateway.processes import pools, roles, services

    def application(environ, start_response):
        body = b"" if environ["PATH_INFO"] == "/unread" else environ["wsgi.input"].read()
        facts = {
            "pool": os.environ["POOL"],
            "main": os.getppid(),
            "niceness": os.nice(0),
            "length": len(body),
            "caller": [environ["REMOTE_ADDR"], int(environ["REMOTE_PORT"])],
        }
        content = json.dumps(facts).encode()
        start_response("200 OK", [("Content-Length", str(len(content)))])
        return [content]

    def named(name):
        return lambda: (os.environ.update(POOL=name), found[name]())

    pools.application = lambda: application
    settings.WEB_PROCESSES = settings.WEB_THREADS = settings.LOOKUP_PROCESSES = settings.LOOKUP_THREADS = 1
    listener = roles.listen("127.0.0.1", 0)
    found = roles.processes(listener)
    with services.Services({name: named(name) for name in roles.LISTENING}) as running:
        print(listener.getsockname()[1], flush=True)
        running.run_until_stopped()


if __name__ == "__main__":
    main()
