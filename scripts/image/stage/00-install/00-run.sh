#!/bin/bash -e
# pi-gen runs this in its own folder, where build.sh has put source.tar.

# The partition that finish.py adds. Once fstab names it, the installer leaves its mount point empty.
cat fstab >>"$ROOTFS_DIR/etc/fstab"

# The source stays, so that the owner has the installer and the docs.
mkdir -p "$ROOTFS_DIR/usr/src/fightcam"
tar --extract --file source.tar --directory "$ROOTFS_DIR/usr/src/fightcam"
on_chroot <<<'/usr/src/fightcam/scripts/install.sh </dev/null'
# The installer goes on without the video network, but a flashed camera may never see the internet.
on_chroot <<<'/opt/fightcam/current/bin/fightcam fetch </dev/null'
