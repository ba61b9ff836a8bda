#!/bin/sh
# install.sh [PREFIX]: from an unpacked bundle, with no network, into PREFIX (/opt/shuzha).
# Each run makes a new folder and then points PREFIX/current at it, so a failure leaves the last one in use.
set -eu
python=${PYTHON:-python3}
prefix=$(realpath -m "${1:-/opt/shuzha}")
cd "$(dirname "$0")"
umask 022

refuse() {
    echo "$1" >&2
    exit 1
}
[ -f SHA256SUMS ] || refuse "Run the install.sh of an unpacked bundle, which deploy/bundle.sh makes."
sha256sum --check --quiet --strict SHA256SUMS || refuse "The bundle is damaged. Copy it again."
here=$("$python" -c 'import platform, sys; print("py%d.%d-%s" % (*sys.version_info[:2], platform.machine()))')
[ "$here" = "$(cat PLATFORM)" ] || refuse "This bundle is for $(cat PLATFORM), and $python is $here. Set PYTHON."

mkdir -p "$prefix"
release=$(mktemp -d "$prefix/$(date +%Y%m%d-%H%M%S)-XXX")
trap 'rm -rf "$release"' EXIT
chmod 755 "$release"
"$python" -m venv "$release"
# Only wheels that the checksums cover.
grep -o '\./wheels/.*\.whl$' SHA256SUMS |
    xargs "$release/bin/pip" --isolated --quiet --disable-pip-version-check install --no-index --no-deps
"$release/bin/pip" --isolated check >&2 || refuse "The bundle lacks a package."
ln -sfn "$release" "$prefix/current"
trap - EXIT
echo "Installed $prefix/current/bin/shuzha"
