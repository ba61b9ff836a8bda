"""The product's settings, in a throwaway home with fresh keys."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from gateway.crypto.keyring import KeyRing

_home = Path(tempfile.mkdtemp(prefix="shuzha-test-"))
_owner = os.getpid()
atexit.register(lambda: os.getpid() == _owner and shutil.rmtree(_home, ignore_errors=True))
os.environ["SHUZHA_HOME"] = str(_home)
KeyRing.generate().save_new(_home / "keys.json")
(_home / "broker").mkdir()

from gateway.settings import *  # noqa: E402, F403
from gateway.settings import DATABASES  # noqa: E402

# A file, not memory: other threads and processes must reach the same database.
_sqlite = DATABASES["default"]["ENGINE"].endswith("sqlite3")
DATABASES["default"]["TEST"] = {"NAME": str(_home / "test.sqlite3") if _sqlite else f"test_shuzha_{_owner}"}
PASSWORD_HASHERS = ["tests.hashers.QuickHasher"]
# Turned on by the tests of second factors. Real processes, and so the journeys, always have it on.
STAFF_NEED_SECOND_FACTOR = False
# Lowered by the test of that limit.
QUESTIONS_A_MINUTE = 1_000_000
# Lowered by the tests of those limits. No worker runs beside the others to write their files.
REQUESTS_AT_ONCE = 1000
QUICK_FILE_SECONDS = 1000
# Or every new client would index all the static files. Real processes do index them.
WHITENOISE_AUTOREFRESH = True
# No test cuts the power.
if _sqlite:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    DATABASES["default"]["OPTIONS"]["options"] = "-c synchronous_commit=off"
