import io
import json

from django.core.management import call_command

from gateway import keys
from gateway.crypto.keyring import Purpose
from gateway.rotation import actions, key_files


def run(*args):
    out = io.StringIO()
    call_command("keys", *map(str, args), stdout=out)
    return out.getvalue()


def status():
    return json.loads(run("status", "--json"))


def left():
    return {key["purpose"]: key["left"] for key in status()["keys"] if key["left"]}


def announce(*purposes):
    key_files.stage(purposes=purposes or Purpose)
    announced = actions.announce(purposes=purposes or list(Purpose))
    keys.refresh()
    return announced


def activate(announced):
    actions.activate(key_ids=announced)
    keys.refresh()
