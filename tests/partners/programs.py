import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.processes.installation import ROOT

EXAMPLES = ROOT / "docs/examples"
VECTORS = json.loads((EXAMPLES / "signing-vectors.json").read_text())
LIBRARIES = [
    Path(f"/usr/share/java/{name}.jar")
    for name in ("bcprov", "jackson-core", "jackson-databind", "jackson-annotations")
]
JARS = ":".join(map(str, LIBRARIES))
JAVA = ["java", "-Dfile.encoding=UTF-8", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}:."]
needs_java = pytest.mark.skipif(
    not (shutil.which("javac") and all(map(Path.exists, LIBRARIES))),
    reason="needs a JDK, Bouncy Castle and Jackson",
)


def printed(command, folder, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()
