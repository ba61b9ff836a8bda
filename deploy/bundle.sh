#!/bin/sh
# bundle.sh [FOLDER]: everything for a closed network, in one file in FOLDER (dist).
# Run it with the Python version and on the kind of machine that it is for.
set -eu
python=${PYTHON:-python3}
source=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-dist}"
out=$(cd "${1:-dist}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$source"

# As a constraint, the lock pins what is needed and adds none of the development tools.
"$python" -m venv "$work/tools"
pip() { "$work/tools/bin/pip" --quiet --disable-pip-version-check "$@" --constraint requirements.lock; }
pip install hatchling babel
pip wheel --no-build-isolation --wheel-dir "$work/bundle/wheels" .

# By name, so that a .env or a TLS key that lies in deploy/ stays behind.
tar -cf - README.md README.zh.md docs deploy/compose.yaml deploy/compose.env.example \
    deploy/postgres.sql deploy/nginx deploy/systemd |
    tar -xf - -C "$work/bundle"
cp deploy/install.sh "$work/bundle"

cd "$work/bundle"
"$python" -c 'import platform, sys; print("py%d.%d-%s" % (*sys.version_info[:2], platform.machine()))' >PLATFORM
find . -type f | LC_ALL=C sort | xargs -d '\n' sha256sum >../SHA256SUMS
mv ../SHA256SUMS .
name=$(basename wheels/shuzha-*.whl | cut -d- -f1,2)-$(cat PLATFORM)

cd "$work"
mv bundle "$name"
tar --owner=0 --group=0 --mode=go=rX -cf "$name.tar" "$name"
sha256sum "$name.tar" >"$name.tar.sha256"
mv "$name.tar" "$name.tar.sha256" "$out"
echo "$out/$name.tar"
