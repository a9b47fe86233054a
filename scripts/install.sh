#!/bin/bash
# Installs, upgrades or removes the fightcam service. The card image is built with this same script.
set -euo pipefail
umask 022

SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly SOURCE
readonly PREFIX=/opt/fightcam
readonly CONFIG=/etc/fightcam/fightcam.yaml
readonly ACCOUNT=_fightcam
readonly STATE=/var/lib/fightcam
readonly UNIT=/etc/systemd/system/fightcam.service
readonly SYSUSERS=/etc/sysusers.d/fightcam.conf
readonly COMMAND=/usr/local/bin/fightcam
readonly BOOT_CONFIG=/boot/firmware/config.txt
readonly BOOT_COMMENT='# fightcam: release a GPIO line when its program dies'

usage() {
    cat <<END
Usage: sudo $0 [--wheel FILE | --uninstall]

Installs or upgrades fightcam from the source around this script. Settings and events are kept.
  --wheel FILE   install this wheel instead of compiling
  --uninstall    remove the program and the service; keep ${CONFIG%/*} and $STATE
END
}

say() { echo "==> $*" >&2; }
die() { echo "error: $*" >&2; exit 1; }
is_installed() { [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
is_pi_os() { is_installed raspberrypi-sys-mods; }
# picamera2 comes from apt, to match libcamera, and works only with apt's numpy. A PC has no use for either.
shares_numpy() { [[ $(dpkg --print-architecture) == arm64 ]]; }
is_booted() { [[ -d /run/systemd/system ]]; }

check_system() {
    command -v dpkg >/dev/null || die "this needs Raspberry Pi OS or Debian"
    [[ $(dpkg --print-architecture) =~ ^(arm64|amd64)$ ]] ||
        die "this needs a 64-bit system; flash Raspberry Pi OS Lite (64-bit)"
    if shares_numpy; then
        [[ ! $(</etc/debian_version) =~ ^([0-9]|1[0-2])\. ]] ||
            die "this needs Trixie (Debian 13) or later; flash the current Raspberry Pi OS Lite (64-bit)"
    else
        [[ ! $(</etc/debian_version) =~ ^([0-9]|1[01])\. ]] || die "this needs Debian 12 or later"
    fi
}

install_packages() {
    local wanted=(ca-certificates passwd python3-venv tzdata) missing=() package
    [[ -n $wheel ]] || wanted+=(gcc libc6-dev python3-dev)
    if shares_numpy; then wanted+=(python3-numpy); fi
    if is_pi_os; then wanted+=(python3-picamera2); fi
    for package in "${wanted[@]}"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Builds and tries a new environment beside the one in use, so a failed upgrade changes nothing.
build_environment() {
    local numpy=numpy
    say "Building a Python environment in $environment"
    chmod 755 "$environment"
    if shares_numpy; then
        /usr/bin/python3 -m venv --system-site-packages "$environment"
        numpy+="==$(/usr/bin/python3 -I -c 'from importlib.metadata import version; print(version("numpy"))')"
    else
        /usr/bin/python3 -m venv "$environment"
    fi
    if [[ -z $wheel ]]; then
        # pip builds in place, which would leave root's files in the checkout.
        mkdir "$scratch/source"
        (cd "$SOURCE" && tar --create --exclude='*.so' --exclude=__pycache__ --exclude='*.egg-info' \
            app models native pyproject.toml setup.py MANIFEST.in README.md) |
            tar --extract --directory "$scratch/source"
    fi
    TMPDIR=$scratch "$environment/bin/pip" install --no-cache-dir --prefer-binary \
        "$numpy" "${wheel:-$scratch/source}"

    say "Trying it"
    "$environment/bin/python" -I -c '
import fightcam.cli.commands.run
from fightcam.detection.detector import Detector, load_fight_model
Detector(load_fight_model())'
    if is_pi_os; then "$environment/bin/python" -I -c 'import picamera2'; fi
}

# One copy serves every user and outlasts upgrades. Without it the camera runs, and says what it lacks.
fetch_network() {
    say "Fetching the video network"
    mkdir -p "$PREFIX/network" "$environment/share/fightcam"
    ln --symbolic "$PREFIX/network" "$environment/share/fightcam/network"
    "$environment/bin/fightcam" fetch ||
        say "Without it, motion alone decides. When huggingface.co can be reached, run: sudo fightcam fetch"
}

# The new version sets a pull that holds the relay off; the one that has just stopped may not have.
stop_service() {
    is_booted && [[ -f $UNIT ]] || return 0
    systemctl stop fightcam.service
    "$environment/bin/fightcam" run --config "$CONFIG" --release-relay || true
}

# Release 0.1.0 called the account fightcam. It keeps its number, and so its files on any disk.
rename_account() {
    [[ $(getent passwd fightcam) == *":fightcam service:"* ]] && ! getent passwd "$ACCOUNT" >/dev/null || return 0
    say "Renaming the service's account to $ACCOUNT"
    usermod --login "$ACCOUNT" fightcam
    groupmod --new-name "$ACCOUNT" fightcam
    [[ ! -f /etc/fstab ]] || sed --in-place --regexp-extended "s/\b([ug]id=)fightcam([,[:space:]])/\1$ACCOUNT\2/g" /etc/fstab
}

install_service() {
    install -D --mode=644 "$SOURCE/systemd/fightcam.sysusers" "$SYSUSERS"
    systemd-sysusers "$SYSUSERS"
    [[ -d $STATE ]] || install -d --mode=750 --owner="$ACCOUNT" --group="$ACCOUNT" "$STATE"
    [[ -d ${CONFIG%/*} ]] || install -d --mode=750 "${CONFIG%/*}"
    # An unmounted partition must stay empty, or the example would replace the last good settings.
    if ! findmnt --fstab "${CONFIG%/*}" >/dev/null; then
        [[ -e $CONFIG || -L $CONFIG ]] || install --mode=640 "$SOURCE/docs/fightcam.yaml" "$CONFIG"
        chown --recursive --no-dereference "$ACCOUNT:" "${CONFIG%/*}"
    fi
    if [[ -f $BOOT_CONFIG ]] && ! grep --quiet '^dtparam=strict_gpiod' "$BOOT_CONFIG"; then
        printf '\n[all]\n%s\ndtparam=strict_gpiod\n' "$BOOT_COMMENT" >>"$BOOT_CONFIG"
        say "Added dtparam=strict_gpiod to $BOOT_CONFIG; it takes effect at the next boot"
    fi
    install --mode=644 "$SOURCE/systemd/fightcam.service" "$UNIT"
}

switch_over() {
    if is_booted; then systemctl daemon-reload; fi
    ln --symbolic --force --no-dereference "${environment##*/}" "$PREFIX/current"
    ln --symbolic --force "$PREFIX/current/bin/fightcam" "$COMMAND"
    systemctl enable fightcam.service
    if is_booted && ! systemctl start fightcam.service; then
        die "fightcam is installed but did not start; see: journalctl --unit fightcam"
    fi
}

# Leaves only the environment in use, whether this run worked or not.
tidy() {
    local folder
    for folder in "$PREFIX"/env.* "$PREFIX"/scratch.*; do
        [[ $folder -ef $PREFIX/current ]] || rm -rf "$folder"
    done
}

uninstall() {
    if [[ -f $UNIT ]]; then
        if is_booted; then systemctl stop fightcam.service; fi
        systemctl disable fightcam.service
    fi
    rm -rf "$UNIT" "$SYSUSERS" "$COMMAND" "$PREFIX" /var/cache/fightcam
    if is_booted; then systemctl daemon-reload; fi
    if [[ -f $BOOT_CONFIG ]] && grep --quiet --line-regexp "$BOOT_COMMENT" "$BOOT_CONFIG"; then
        sed --in-place "/^$BOOT_COMMENT\$/,+1 {/strict_gpiod\\|^$BOOT_COMMENT/d}" "$BOOT_CONFIG"
    fi
    say "Removed fightcam. ${CONFIG%/*}, $STATE and their owner, the user $ACCOUNT, are kept."
}

wheel=
case "$#:${1:-}" in
0: | 1:--uninstall) ;;
2:--wheel)
    [[ -f $2 ]] || die "$2 is not a file"
    wheel=$(realpath "$2")
    ;;
1:-h | 1:--help) usage; exit ;;
*) usage >&2; exit 2 ;;
esac
((EUID == 0)) || die "run this with sudo"
exec 9>/run/fightcam-install.lock
flock --nonblock 9 || die "the installer is already running"

if [[ ${1:-} == --uninstall ]]; then
    uninstall
    exit
fi
check_system
install_packages
mkdir -p "$PREFIX"
trap tidy EXIT
environment=$(mktemp --directory "$PREFIX/env.XXXXXX")
scratch=$(mktemp --directory "$PREFIX/scratch.XXXXXX") # /tmp is in RAM, too small on a Zero 2 W.
build_environment
fetch_network
sync --file-system "$environment"
stop_service
rename_account
install_service
switch_over
say "Installed. Edit $CONFIG, then: sudo fightcam doctor"
