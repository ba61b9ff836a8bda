from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.utils.translation import gettext

from gateway import commands, keys
from gateway.crypto.keyring import Purpose
from gateway.errors import Invalid
from gateway.keys import in_force
from gateway.messages import Message
from release.tables import manifest


class Command(commands.Command):
    help = "Check that a downloaded package is whole, and who signed it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("package", type=Path)
        parser.add_argument(
            "--key", type=Path, help="The gateway's public key. By default, this installation's."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        signer = manifest.verify(options["package"].read_bytes())
        held = keys.held().keys[Purpose.SIGNING] if settings.KEY_FILE.exists() else []
        own = {keys.public_key(key): key.id for key in held}
        trusted = [manifest.from_pem(options["key"].read_bytes())] if options["key"] else list(own)
        if not trusted:
            message = Message(
                "The package is whole, but anyone could have signed it. Pass the gateway's public key "
                "with --key; it is at /api/v1/signing-key."
            )
            raise Invalid("no_trusted_key", message)
        if signer not in trusted:
            raise Invalid("wrong_signer", Message("The package is whole, but another key signed it."))
        if signer in own and own[signer] in {
            state.key_id for state in in_force.read_states() if state.leaked
        }:
            message = Message(
                "The package is whole, but the key that signed it has leaked, so others could have made it. "
                "Compare it with the gateway's own copy."
            )
            raise Invalid("leaked_signer", message)
        self.stdout.write(gettext("The package is whole, and the gateway signed it."))
        self.stdout.write(manifest.fingerprint(signer))
