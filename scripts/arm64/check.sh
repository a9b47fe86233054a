#!/bin/bash
# Runs the installer in an emulated Debian Trixie arm64 root, and compares its scores with this machine's.
#
# Usage: sudo scripts/arm64/check.sh [--quick] VIDEO...
#   --quick   reuse the last run's root: only reinstall the package, and compare
# It needs mmdebstrap and qemu-user-static. PYTHON is the interpreter that has fightcam on this machine.
set -euo pipefail

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
readonly REPOSITORY
readonly PYTHON=${PYTHON:-$REPOSITORY/.venv/bin/python}
readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/fightcam/arm64
readonly SOURCE=/usr/src/fightcam
readonly BIN=/opt/fightcam/current/bin
root=$CACHE/root
# The oldest board's processor. QEMU's default has pointer authentication, which is slow to emulate.
export QEMU_CPU=cortex-a53

say() { echo "==> $*" >&2; }
die() { echo "error: $*" >&2; exit 1; }

# The mounts, and every process, end with the command. The shell stays, as process 1 ignores signals.
inside() {
    unshare --pid --kill-child --mount-proc --root="$root" env --ignore-environment HOME=/root LANG=C.UTF-8 \
        PATH=/usr/local/bin:/usr/sbin:/usr/bin PIP_CERT=/etc/host-ca.crt SSL_CERT_FILE=/etc/host-ca.crt \
        QEMU_CPU="$QEMU_CPU" sh -c 'mount --bind /etc/cpuinfo /proc/cpuinfo && "$@"; exit' sh "$@"
}
as_service() { inside setpriv --reuid=_fightcam --regid=_fightcam --init-groups "$@"; }
owners_files() { inside find /etc/fightcam /var/lib/fightcam -type f -printf '%p %u %m ' -exec sha256sum {} \;; }

new_root() {
    if [[ ! -d $CACHE/base ]]; then
        say "Building the base root, once"
        rm -rf "$CACHE/partial"
        mkdir -p "$CACHE"
        mmdebstrap --variant=apt --architectures=arm64 \
            --include=systemd,udev,kmod,dbus,ca-certificates,python3-venv,python3-dev,python3-numpy,gcc,libc6-dev \
            trixie "$CACHE/partial"
        mv "$CACHE/partial" "$CACHE/base"
    fi
    rm -rf "$root"
    cp --archive "$CACHE/base" "$root"
    install -D /dev/stdin "$root/boot/firmware/config.txt" <<<'camera_auto_detect=1'
}

# LiteRT picks its kernels from these files, and crashes on the x86 ones that QEMU would let it see.
describe_processor() {
    printf '%s\t: %s\n' processor 0 Features 'fp asimd crc32' 'CPU implementer' 0x41 'CPU architecture' 8 \
        'CPU variant' 0x0 'CPU part' 0xd03 'CPU revision' 4 >"$root/etc/cpuinfo"
    mkdir -p "$root/sys/devices/system/cpu"
    echo 0 | tee "$root"/sys/devices/system/cpu/{kernel_max,online,possible,present} >/dev/null
}

copy_in() {
    describe_processor
    cp /etc/resolv.conf "$root/etc/resolv.conf"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/host-ca.crt"
    rm -rf "$root$SOURCE" "$root/videos"
    mkdir -p "$root$SOURCE" "$root/videos"
    git -C "$REPOSITORY" ls-files -z --cached --others --exclude-standard |
        tar --create --directory "$REPOSITORY" --ignore-failed-read --null --files-from - |
        tar --extract --directory "$root$SOURCE"
    videos=()
    for video in "$@"; do
        videos+=("/videos/${#videos[@]}-${video##*/}")
        install --mode=644 "$video" "$root${videos[-1]}"
    done
}

check_installer() {
    say "Installing from source"
    inside "$SOURCE/scripts/install.sh"
    inside systemctl is-enabled fightcam.service
    [[ -z $(inside systemd-analyze verify fightcam.service 2>&1 | tee /dev/stderr) ]] || die "the unit has faults"
    [[ $(as_service fightcam fetch) == *" /opt/fightcam/"* ]] || die "the installer has not fetched the network"
    as_service fightcam check-config /etc/fightcam/fightcam.yaml
    as_service sh -c 'echo "name: mine" >>/etc/fightcam/fightcam.yaml; echo mine >/var/lib/fightcam/events.db'
    local files first
    files=$(owners_files)
    first=$(readlink "$root/opt/fightcam/current")

    say "Upgrading to a damaged wheel, which must change nothing"
    echo damaged >"$root/fightcam-9-py3-none-any.whl"
    if inside "$SOURCE/scripts/install.sh" --wheel /fightcam-9-py3-none-any.whl; then die "it was accepted"; fi
    [[ $(ls "$root/opt/fightcam") == "current"$'\n'"$first"$'\n'network ]] || die "the failed upgrade left a trace"

    say "Upgrading to a wheel, from the account that release 0.1.0 made"
    inside sh -c 'usermod --login fightcam _fightcam && groupmod --new-name fightcam _fightcam'
    inside "$BIN/pip" wheel --no-deps --wheel-dir /wheels "$SOURCE"
    inside "$SOURCE/scripts/install.sh" --wheel "/wheels/$(ls "$root/wheels")"
    if inside id fightcam; then die "the account was not renamed"; fi
    [[ ! -e $root/opt/fightcam/$first ]] || die "the old version is still there"
    [[ $(owners_files) == "$files" ]] || die "the upgrade touched settings or events"
    [[ $(grep --count strict_gpiod "$root/boot/firmware/config.txt") == 1 ]] || die "config.txt is wrong"

    say "Uninstalling, twice, from a copy"
    local original=$root root=$CACHE/copy
    rm -rf "$root"
    cp --archive --link "$original" "$root"
    inside "$SOURCE/scripts/install.sh" --uninstall
    inside "$SOURCE/scripts/install.sh" --uninstall
    [[ $(owners_files) == "$files" ]] || die "uninstalling touched settings or events"
    [[ -z $(find "$root"/{opt,usr/local,etc/systemd,etc/sysusers.d} -name '*fightcam*') ]] || die "files are left"
    if grep 'fightcam\|strict_gpiod' "$root/boot/firmware/config.txt"; then die "config.txt was not restored"; fi
    rm -rf "$root"
}

quick=false
if [[ ${1:-} == --quick ]]; then quick=true && shift; fi
(($#)) || die "usage: $0 [--quick] VIDEO..."
for video in "$@"; do [[ -f $video ]] || die "$video is not a file"; done
((EUID == 0)) || die "run this with sudo"
[[ $(uname -m) == aarch64 || -e /proc/sys/fs/binfmt_misc/qemu-aarch64 ]] ||
    die "arm64 programs cannot run here; install qemu-user-static, and restart systemd-binfmt"

if $quick; then
    [[ -L $root/opt/fightcam/current ]] || die "run this once without --quick"
    copy_in "$@"
    inside "$BIN/pip" install --quiet --no-deps --force-reinstall "$SOURCE"
else
    new_root
    copy_in "$@"
    check_installer
fi

say "Scanning on arm64, then on this machine"
as_service fightcam scan --json "${videos[@]}"
"$PYTHON" -m fightcam scan --json "$@"
as_service "$BIN/python" "$SOURCE/scripts/arm64/scores.py" "${videos[@]}" >"$CACHE/scores.json"
"$PYTHON" "$REPOSITORY/scripts/arm64/scores.py" --against "$CACHE/scores.json" "$@"
say "Passed"
