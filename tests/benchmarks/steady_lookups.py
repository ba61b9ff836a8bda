"""One lookup after another on one connection, with a pause between. Prints the milliseconds of each."""

import json
import sys
import time
from http.client import HTTPConnection

PAUSE_SECONDS = 0.01

address, token, body, seconds = sys.argv[1:]
connection, waits, end = HTTPConnection(address), [], time.monotonic() + float(seconds)
headers = {"Authorization": token, "Content-Type": "application/json"}
while time.monotonic() < end:
    start = time.perf_counter()
    connection.request("POST", "/api/v1/lookups", body.encode(), headers)
    assert json.load(connection.getresponse())["holds"] is True
    waits.append(1000 * (time.perf_counter() - start))
    time.sleep(PAUSE_SECONDS)
print(json.dumps(waits))
