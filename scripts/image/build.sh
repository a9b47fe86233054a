#!/bin/bash
# Builds the card image of the last commit, and its Imager manifest, into dist/.
# Usage: scripts/image/build.sh [URL of the folder that the image will be downloaded from]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

readonly PI_GEN_TAG=2026-10-06-raspios-trixie-arm64
readonly PI_GEN=build/pi-gen

for tool in docker git mcopy mkfs.vfat python3 sfdisk xz; do
    if ! PATH=$PATH:/usr/sbin command -v "$tool" >/dev/null; then
        echo "error: $tool is missing; docs/install.md lists what the image build needs" >&2
        exit 1
    fi
done
git diff --quiet HEAD || echo "warning: changes that are not committed stay out of the image" >&2

rm -rf "$PI_GEN"
git clone --depth 1 --branch "$PI_GEN_TAG" https://github.com/RPi-Distro/pi-gen.git "$PI_GEN"
cp scripts/image/config "$PI_GEN/config"
cp --recursive scripts/image/stage "$PI_GEN/stage-fightcam"
git archive --output "$PI_GEN/stage-fightcam/00-install/source.tar" HEAD
touch "$PI_GEN/stage2/SKIP_IMAGES"
(cd "$PI_GEN" && CONTAINER_NAME=fightcam-pi-gen ./build-docker.sh)

python3 scripts/image/finish.py "$PI_GEN/deploy/fightcam.img" dist ${1:+--base-url "$1"}
