#!/bin/bash
# Boots the root that check.sh has installed into, laid out as a card, and tries the service under systemd.
#
# Usage: sudo scripts/arm64/boot.sh
# The machine is QEMU's generic arm64 one with Debian's kernel, not a Pi. Its camera is the kernel's test
# pattern (vivid) and its GPIO chip a PL061. It needs cpio, kmod and qemu-system-arm, and finish.py's tools.
set -euo pipefail

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
readonly REPOSITORY
readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/fightcam/arm64
readonly KERNEL=$CACHE/kernel
readonly WORK=$CACHE/boot

die() { echo "error: $*" >&2; exit 1; }

fetch_kernel() {
    [[ ! -d $KERNEL ]] || return 0
    rm -rf "$KERNEL.partial"
    mmdebstrap --variant=extract --architectures=arm64 --include=linux-image-arm64,busybox-static \
        trixie "$KERNEL.partial"
    ln --symbolic --force --no-target-directory usr/lib "$KERNEL.partial/lib"
    depmod --basedir "$KERNEL.partial" "$(ls "$KERNEL.partial/usr/lib/modules")"
    mv "$KERNEL.partial" "$KERNEL"
}

make_initrd() {
    local module count=10
    mkdir -p "$WORK"/initrd/{dev,root,modules}
    cp "$KERNEL/usr/bin/busybox" "$WORK/initrd"
    modprobe --dirname "$KERNEL" --set-version "$(ls "$KERNEL/usr/lib/modules")" --show-depends --all \
        virtio_mmio virtio_blk ext4 vfat nls_cp437 nls_ascii vivid | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
        while read -r module; do
            xzcat "$module" >"$WORK/initrd/modules/$count.ko"
            count=$((count + 1))
        done
    install /dev/stdin "$WORK/initrd/init" <<'END'
#!/busybox sh
/busybox mount -t devtmpfs dev /dev
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t ext4 /dev/vda2 /root
exec /busybox switch_root /root /usr/lib/systemd/systemd
END
    (cd "$WORK/initrd" && find . | cpio --create --format=newc --quiet) >"$WORK/initrd.cpio"
}

make_card() {
    local root=$WORK/root
    cp --archive --link "$CACHE/root" "$root"
    put() { install -D --mode="$2" /dev/stdin "$root$1"; } # A new file, which breaks the hard link.
    rm -rf "$root"/etc/fightcam/* "$root"/var/lib/fightcam/*
    put /etc/systemd/system/fightcam.service 644 <"$REPOSITORY/systemd/fightcam.service"
    cat - "$REPOSITORY/scripts/image/stage/00-install/fstab" <<<'/dev/vda1 /boot/firmware vfat umask=0 0 0' |
        put /etc/fstab 644
    put /etc/udev/rules.d/99-gpio.rules 644 <<<'SUBSYSTEM=="gpio", GROUP="gpio", MODE="0660"' # As on a Pi.
    put /usr/bin/busybox 755 <"$KERNEL/usr/bin/busybox"
    put /usr/src/fightcam/scripts/install.sh 755 <"$REPOSITORY/scripts/install.sh"
    put /guest.sh 755 <"$REPOSITORY/scripts/arm64/guest.sh"

    truncate --size=2400M "$WORK/stock.img"
    sfdisk --quiet "$WORK/stock.img" <<<$'start=8MiB, size=8MiB, type=c\nstart=16MiB, type=83'
    mkfs.vfat -C "$WORK/boot.fat" $((8 * 1024)) >/dev/null
    dd if="$WORK/boot.fat" of="$WORK/stock.img" bs=1M seek=8 conv=notrunc status=none
    mkfs.ext4 -qF -E offset=$((16 << 20)) -d "$root" "$WORK/stock.img" 2384M
    (cd "$REPOSITORY/scripts/image" && python3 -B -c '
import pathlib, sys, finish
finish.add_settings_partition(*map(pathlib.Path, sys.argv[1:]))' "$WORK/stock.img" "$WORK/card.img")
}

[[ -L $CACHE/root/opt/fightcam/current ]] || die "run scripts/arm64/check.sh first, as root"
fetch_kernel
rm -rf "$WORK"
trap 'rm -rf "$WORK"' EXIT
make_initrd
make_card
# The guest's clock counts instructions, one a nanosecond, so its time limits ignore this machine's load.
timeout 3600 qemu-system-aarch64 -machine virt -cpu cortex-a53 -m 512 -icount shift=0,sleep=off \
    -nic none -display none -monitor none -serial stdio -no-reboot \
    -kernel "$KERNEL"/boot/vmlinuz-* -initrd "$WORK/initrd.cpio" \
    -drive "if=none,id=card,format=raw,file=$WORK/card.img" -device virtio-blk-device,drive=card \
    -append 'quiet panic=-1 iomem=relaxed systemd.wants=multi-user.target systemd.run=/guest.sh
        systemd.firstboot=off systemd.mask=serial-getty@ttyAMA0.service systemd.run_failure_action=poweroff
        systemd.run_success_action=poweroff' </dev/null | tee "$CACHE/boot.log"
grep --quiet 'All checks passed' "$CACHE/boot.log" || die "a check failed"
