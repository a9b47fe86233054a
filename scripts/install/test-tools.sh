#!/bin/sh
# Installs the Debian packages that the tests run against, if any is missing.
set -eu

packages="mosquitto openssl iproute2 ffmpeg chromium firefox-esr mpv shellcheck systemd fdisk parted dosfstools mtools e2fsprogs xz-utils"
if [ "$(uname -m)" = x86_64 ]; then
    packages="$packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
fi

# Debian has ntfy from Trixie on. Without it, one test is skipped.
if ! command -v ntfy >/dev/null && [ ! -e .venv/ntfy ] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/.venv/ntfy" --channel conda-forge ntfy
fi

# A real ONVIF camera. Apart from the rest, as it asks for another build of OpenCV.
[ -e .venv/onvif-camera ] || .venv/bin/python -m pip install --quiet --no-deps --target .venv/onvif-camera ipycam==1.3.0

if ! command -v apt-get >/dev/null; then
    echo "The tests need your system's equals of: $packages" >&2
    exit 0
fi

as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo

# Only unpacked: installed, these two would start as servers that are open to the network.
if [ ! -e .venv/servers ]; then
    $as_root apt-get update -qq
    downloads=$(mktemp -d)
    (cd "$downloads" && apt-get download -qq prometheus caddy)
    for archive in "$downloads"/*.deb; do dpkg-deb -x "$archive" "$downloads/servers"; done
    mv "$downloads/servers" .venv/servers
    rm -r "$downloads"
fi

missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing for the tests:$missing" >&2
$as_root apt-get update -qq
# shellcheck disable=SC2086  # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
