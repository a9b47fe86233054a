#!/bin/bash
# The checks that boot.sh runs inside its virtual machine.
set -Eeuo pipefail
exec >/dev/console 2>&1
trap 'echo "FAILED at line $LINENO"; journalctl --no-pager --lines=40 --unit=fightcam' ERR

readonly FOLDER=/etc/fightcam
readonly LINE_5=0x09030080 # The PL061's data register, masked to line 5.

soon() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}
passed() { echo "ok, at $(cut -d' ' -f1 /proc/uptime) s: $*"; }
relay_is() { (($(busybox devmem $LINE_5) >> 5 == $1)); }
status_says() { grep --quiet --no-messages "$1" $FOLDER/status.txt; }
main_pid() { systemctl show --value --property=MainPID fightcam; }
runs_anew() { systemctl --quiet is-active fightcam && [[ $(main_pid) != "$1" ]]; }
# Signals the service in the middle of an alarm.
interrupt_alarm() {
    local pid
    pid=$(main_pid)
    fightcam test-alarm >/dev/null 2>&1 &
    soon relay_is 1
    kill "-$1" "$pid"
    sleep 0.3
    relay_is 1 # As on a Pi, the line outlives its program.
    soon relay_is 0
    # It has not started again yet, so ExecStopPost released the relay.
    [[ $(systemctl show --value --property=SubState fightcam) =~ ^(stop-post|final-|auto-restart) ]]
    soon runs_anew "$pid"
}

soon runs_anew 0
soon status_says 'No alert output'
[[ $(findmnt --noheadings --output=FSTYPE $FOLDER) == vfat && $(stat --format=%U "/proc/$(main_pid)") == _fightcam ]]
passed "it starts at boot as the user _fightcam, and leaves status.txt on the settings partition"

as_service() { nsenter --mount --target "$(main_pid)" setpriv --reuid=_fightcam --regid=_fightcam --init-groups "$@"; }
as_service touch $FOLDER/probe /var/lib/fightcam/probe
if as_service touch /boot/firmware/probe; then false; fi
passed "it cannot write to the boot partition, although that is mounted for anyone to write"

printf '%s\r\n' 'camera: {source: /dev/video0, width: 320, height: 180}' 'web: {port: 80, password: for-this-test}' \
    'gpio: {chip: /dev/gpiochip0, pin: 5, mode: hold}' >$FOLDER/fightcam.yaml
soon status_says 'pin 5'
soon status_says 'Camera: *working (/dev/video0)'
soon busybox wget -q -O /dev/null http://127.0.0.1/login
soon status_says 'Web page: *https://'
fightcam doctor
fightcam test-alarm
relay_is 0
passed "an edit is picked up, and camera, GPIO and web page work in the sandbox"

interrupt_alarm KILL
passed "killed during an alarm, it releases the relay and starts again"

interrupt_alarm STOP
journalctl --unit=fightcam | grep 'Watchdog timeout'
passed "frozen during an alarm, it is ended by the watchdog, releases the relay and starts again"

# Runs the installer, but links a copy of the environment in use, as there is no network to build one from.
# The new version first runs the Python code in CODE.
upgrade() {
    # shellcheck disable=SC1091
    source /usr/src/fightcam/scripts/install.sh
    # shellcheck disable=SC2154,SC2317 # the installer sets the variable, and calls these
    build_environment() {
        cp --archive --link /opt/fightcam/current/. "$environment"
        rm -r "$environment/share/fightcam"
        sed --in-place -e "1s|.*|#!$environment/bin/python|" -e "1a import os, sys; $CODE" "$environment/bin/fightcam"
    }
    install_or_upgrade
}
stored() { fightcam events --json | sha256sum; }
refused() {
    local before events
    before=$(readlink /opt/fightcam/current) events=$(stored)
    if CODE=$1 bash -c "$(declare -f upgrade); upgrade"; then false; fi
    [[ $(ls /opt/fightcam) == current$'\n'$before$'\n'network && $(stored) == "$events" ]]
    systemctl --quiet is-active fightcam
}
readonly IN_SERVICE='"NOTIFY_SOCKET" in os.environ'
readonly RUIN='open("/var/lib/fightcam/events.db", "w").write("ruined")'

refused "$IN_SERVICE and sys.exit($RUIN)"
passed "a release that ruins the events and does not start is taken back, with the events"
refused "$IN_SERVICE and $RUIN"
passed "so is one that starts, but then fails a check of doctor's that passed before"
before=$(readlink /opt/fightcam/current)
CODE=pass bash -c "$(declare -f upgrade); upgrade"
[[ ! -e /opt/fightcam/$before ]]
systemctl --quiet is-active fightcam
passed "a healthy release stays"

echo 'gpoi: 1' >>$FOLDER/fightcam.yaml
pid=$(main_pid)
if CODE=pass bash -c "$(declare -f upgrade); upgrade"; then false; fi
[[ $(main_pid) == "$pid" && $(find /opt/fightcam -mindepth 1 -maxdepth 1 | wc -l) == 3 ]]
passed "with settings that the new release refuses, the service is not even stopped"
systemctl restart fightcam
grep 'line 4: gpoi' $FOLDER/fightcam-error.txt
soon status_says 'last good settings'
status_says 'pin 5'
if fightcam check-config $FOLDER/fightcam.yaml; then false; fi
passed "after a bad edit it starts with the last good settings, and says why"
echo "All checks passed"
