"""Takes webhook events and checks their signatures. Set WEBHOOK_SECRET, and PORT if not 9000."""

import hmac
import os
import time
from email.message import Message
from http.server import BaseHTTPRequestHandler, HTTPServer

from cryptography.hazmat.primitives.hashes import SM3
from cryptography.hazmat.primitives.hmac import HMAC


def is_genuine(headers: Message, body: bytes) -> bool:
    timestamp = headers.get("Webhook-Timestamp", "")
    mac = HMAC(os.environ["WEBHOOK_SECRET"].encode(), SM3())
    mac.update(f"{headers.get('Webhook-Id')}.{timestamp}.".encode() + body)
    expected, given = f"sm3={mac.finalize().hex()}", headers.get("Webhook-Signature", "")
    return hmac.compare_digest(expected.encode(), given.encode()) and abs(time.time() - int(timestamp)) < 300


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(min(int(self.headers["Content-Length"]), 4096))
        if genuine := is_genuine(self.headers, body):
            print(body.decode(), flush=True)  # Queue it here, unless you have had its id.
        self.send_response(204 if genuine else 401)
        self.end_headers()


HTTPServer(("127.0.0.1", int(os.environ.get("PORT", 9000))), Receiver).serve_forever()
