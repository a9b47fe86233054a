"""Adds the settings partition to pi-gen's image, compresses it, and writes Raspberry Pi Imager's manifest.

On the first boot Raspberry Pi OS grows the root partition only if it is number 2, and can do so only if
nothing lies behind it. So the new partition is number 3 in the table, but lies between boot and root.
"""

import argparse
import datetime
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
LABEL = "FIGHTCAM"
SECTOR_BYTES = 512
SETTINGS_SECTORS = 64 * 2048  # 64 MiB: enough clusters for FAT32, and it keeps root aligned.
BOARDS = {
    "Raspberry Pi 5": "pi5-64bit",
    "Raspberry Pi 4": "pi4-64bit",
    "Raspberry Pi 3": "pi3-64bit",
    "Raspberry Pi Zero 2 W": "pi3-64bit",
}


def run(*command: object, stdin: str = "") -> str:
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    words = [str(word) for word in command]
    return subprocess.run(
        words, input=stdin, stdout=subprocess.PIPE, text=True, check=True, env=environment
    ).stdout


def add_settings_partition(source: Path, target: Path) -> None:
    table = json.loads(run("sfdisk", "--json", source))["partitiontable"]
    if table["label"] != "dos" or [partition["type"] for partition in table["partitions"]] != ["c", "83"]:
        sys.exit(f"error: {source} does not hold just a FAT boot partition and a Linux root partition")
    root = table["partitions"][1]
    start = root["start"]

    fat = target.with_suffix(".fat")
    run("mkfs.vfat", "-C", "-F", 32, "-s", 1, "-h", start, "-n", LABEL, fat, SETTINGS_SECTORS // 2)
    run("mcopy", "-i", fat, REPOSITORY / "docs/fightcam.yaml", "::fightcam.yaml")
    shutil.copyfile(source, target)
    with source.open("rb") as old, target.open("r+b") as new:
        old.seek(start * SECTOR_BYTES)
        new.seek(start * SECTOR_BYTES)
        new.write(fat.read_bytes())
        shutil.copyfileobj(old, new)

    # Editing single entries keeps the disk's id, by which cmdline.txt and fstab find boot and root.
    edit = ("sfdisk", "--quiet", "--wipe-partitions", "never", target)
    run(*edit, "-N", 2, stdin=f"start={start + SETTINGS_SECTORS}, size={root['size']}")
    run(*edit, "--append", stdin=f"start={start}, size={SETTINGS_SECTORS}, type=c")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest(image: Path, archive: Path, url: str, version: str) -> dict[str, Any]:
    """Imager offers to set Wi-Fi and a user only for an image whose init_format it knows."""
    devices = [{"name": name, "description": name, "tags": [tag]} for name, tag in BOARDS.items()]
    system = {
        "name": f"fightcam {version}",
        "description": "Raspberry Pi OS Lite (64-bit) with the fightcam fight detector",
        "icon": "",
        "url": url,
        "extract_size": image.stat().st_size,
        "extract_sha256": sha256(image),
        "image_download_size": archive.stat().st_size,
        "image_download_sha256": sha256(archive),
        "release_date": datetime.date.today().isoformat(),
        "init_format": "cloudinit-rpi",
        "devices": sorted(set(BOARDS.values())),
    }
    return {"imager": {"devices": devices}, "os_list": [system]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path, help="pi-gen's uncompressed image, which is left as it is")
    parser.add_argument("folder", type=Path, help="where to write the .img.xz and the manifest")
    parser.add_argument("--base-url", help="where the .img.xz will be served; by default, that folder")
    arguments = parser.parse_args()

    version = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        image = Path(scratch) / f"fightcam-{version}.img"
        add_settings_partition(arguments.image, image)
        run("xz", "--keep", "--threads=0", image)
        archive = Path(f"{image}.xz").replace(folder / f"{image.name}.xz")
        url = f"{(arguments.base_url or folder.as_uri()).rstrip('/')}/{archive.name}"
        content = json.dumps(manifest(image, archive, url, version), indent=2)
    manifest_path = folder / f"fightcam-{version}.rpi-imager-manifest"
    manifest_path.write_text(f"{content}\n", encoding="utf-8")
    print(archive, manifest_path, sep="\n")


if __name__ == "__main__":
    main()
