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
readonly DEFAULTS=/etc/default/fightcam
readonly TRIAL_S=30 PATIENCE_S=180
readonly BOOT_CONFIG=/boot/firmware/config.txt
readonly BOOT_COMMENT='# fightcam: release a GPIO line when its program dies'

usage() {
    cat <<END
Usage: sudo $0 [--wheel FILE | --uninstall]

Installs or upgrades fightcam from the source around this script. Settings and events are kept.
An upgrade that is not healthy is taken back.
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
    local lock=$SOURCE/requirements.lock
    say "Building a Python environment in $environment"
    chmod 755 "$environment"
    if shares_numpy; then
        /usr/bin/python3 -m venv --system-site-packages "$environment"
        grep --invert-match '^numpy==' "$lock" >"$scratch/lock"
        lock=$scratch/lock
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
    local pip=(env TMPDIR="$scratch" "$environment/bin/pip" install --no-cache-dir --no-deps)
    "${pip[@]}" --prefer-binary --requirement "$lock"
    "${pip[@]}" --no-build-isolation "${wheel:-$scratch/source}"

    say "Trying it"
    "$environment/bin/python" -I -c '
import fightcam.cli.commands.run
from fightcam.detection.detector import Detector, load_fight_model
Detector(load_fight_model())'
    if is_pi_os; then "$environment/bin/python" -I -c 'import picamera2'; fi
}

# Runs a command with the service's variables, which may hold its passwords.
with_defaults() {
    if is_booted; then
        systemd-run --quiet --pipe --wait --collect --property="EnvironmentFile=-$DEFAULTS" \
            --setenv=XDG_CACHE_HOME=/var/cache "$@" </dev/null
    else
        "$@"
    fi
}

# Sets storage to the folder that the settings name.
check_config() {
    storage=$STATE
    [[ -f $CONFIG ]] || return 0
    say "Checking $CONFIG"
    with_defaults "$environment/bin/fightcam" check-config --json "$CONFIG" >"$scratch/settings.json" ||
        die "the new version refuses these settings, so nothing was changed; mend them, and run this again"
    storage=$(/usr/bin/python3 -I -c 'import json, sys; print(json.load(sys.stdin)["storage"]["path"])' \
        <"$scratch/settings.json")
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
has_old_account() { [[ $(getent passwd fightcam) == *":fightcam service:"* ]] && ! getent passwd "$ACCOUNT" >/dev/null; }

rename_account() {
    say "Renaming the service's account to $2"
    usermod --login "$2" "$1"
    groupmod --new-name "$2" "$1"
    [[ ! -f /etc/fstab ]] || sed --in-place --regexp-extended "s/\b([ug]id=)$1([,[:space:]])/\1$2\2/g" /etc/fstab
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

# Makes this environment the one in use.
switch_to() {
    if is_booted; then systemctl daemon-reload; fi
    ln --symbolic --force --no-dereference "${1##*/}" "$PREFIX/current"
    ln --symbolic --force "$PREFIX/current/bin/fightcam" "$COMMAND"
    systemctl enable fightcam.service
}

start_service() { ! is_booted || systemctl start fightcam.service; }

# The names of doctor's checks that fail, one a line. Its report goes to the scratch folder.
failed_checks() {
    with_defaults "$COMMAND" doctor --config "$CONFIG" >"$scratch/doctor.txt" 2>&1 && return
    sed --quiet 's/^error: these checks failed: //p' "$scratch/doctor.txt" | sed 's/, /\n/g' | grep . || echo doctor
}

main_pid() { systemctl show --value --property=MainPID fightcam.service; }

# Whether the service keeps running, and soon fails no check that passed before the upgrade.
is_healthy() {
    local pid deadline=$((SECONDS + PATIENCE_S))
    pid=$(main_pid)
    say "Watching the new version for $TRIAL_S s"
    sleep "$TRIAL_S"
    while [[ $pid != 0 && $(main_pid) == "$pid" ]]; do
        failed_checks | grep --fixed-strings --line-regexp --invert-match --file="$scratch/failed" >"$scratch/worse" || true
        [[ -s $scratch/worse || $(main_pid) != "$pid" ]] || return 0
        ((SECONDS < deadline)) || { cat "$scratch/doctor.txt" >&2 && return 1; }
        sleep 5
    done
    return 1
}

# Calls find on what a new version may rewrite: the stored files apart from clips, and the last good settings.
find_state() {
    local last_good=${CONFIG%/*}/.${CONFIG##*/}.last-good
    [[ ! -f $last_good ]] || find "$last_good" "$@"
    [[ ! -d $storage ]] || find "$storage/" -maxdepth 1 -type f \( -name 'events.db*' -o -name '*.json' \) "$@"
    [[ ! -d $storage/notify ]] || find "$storage/notify/" -type f "$@"
}

keep_state() {
    { find "${UNIT%/*}" "${SYSUSERS%/*}" -maxdepth 1 -name 'fightcam.*' -print0 && find_state -print0; } |
        tar --create --absolute-names --numeric-owner --file="$scratch/state.tar" --null --files-from=-
    sync --file-system "$scratch"
}

go_back() {
    say "Going back to the version before"
    set +e # whatever fails, the old version must be started
    if is_booted; then systemctl stop fightcam.service; fi
    if $renamed; then rename_account "$ACCOUNT" fightcam; fi
    if [[ $stage == trial ]]; then
        find_state -delete
        tar --extract --absolute-names --numeric-owner --file="$scratch/state.tar" ||
            { mv "$scratch/state.tar" "$PREFIX" && say "Its data is in $PREFIX/state.tar"; }
    fi
    switch_to "$previous"
    start_service
}

# Takes back an upgrade that was not finished, for whatever reason, and leaves only the environment in use.
finish() {
    local folder
    trap '' HUP INT TERM PIPE
    if [[ -n $previous && $stage != settled ]]; then go_back; fi
    for folder in "$PREFIX"/env.* "$PREFIX"/scratch.*; do
        [[ $folder -ef $PREFIX/current ]] || rm -rf "$folder"
    done
}

install_or_upgrade() {
    local was_running=false
    previous=$(readlink "$PREFIX/current" || true) stage=settled renamed=false
    mkdir -p "$PREFIX"
    trap finish EXIT
    environment=$(mktemp --directory "$PREFIX/env.XXXXXX")
    scratch=$(mktemp --directory "$PREFIX/scratch.XXXXXX") # /tmp is in RAM, too small on a Zero 2 W.
    build_environment
    check_config
    fetch_network
    sync --file-system "$environment"
    if [[ -n $previous ]] && is_booted && systemctl --quiet is-active fightcam.service; then
        was_running=true
        failed_checks >"$scratch/failed"
    fi
    stage=stopped
    stop_service
    if [[ -n $previous ]]; then keep_state; fi
    stage=trial
    if has_old_account; then rename_account fightcam "$ACCOUNT" && renamed=true; fi
    install_service
    switch_to "$environment"
    start_service || die "the new version did not start; see: journalctl --unit fightcam"
    if $was_running && ! is_healthy; then die "the new version is not healthy; see: journalctl --unit fightcam"; fi
    stage=settled
    say "Installed. Write $CONFIG with: sudo fightcam init. Check it with: sudo fightcam doctor"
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

[[ ${BASH_SOURCE[0]} == "$0" ]] || return 0 # The emulated boot takes only the functions.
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
install_or_upgrade
