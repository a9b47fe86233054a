"""The steps after pi-gen, on a small image that is laid out as pi-gen's is."""

import hashlib
import json
import lzma
import os
import shutil
import subprocess
import sys

import pytest

MIB = 1 << 20
TABLE = "label: dos\nlabel-id: 0x1234abcd\nstart=8MiB, size=8MiB, type=c\nstart=16MiB, size=16MiB, type=83\n"


def run(*command, stdin=None):
    words = [str(word) for word in command]
    return subprocess.run(words, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def partitions(image):
    """The first byte and the length of each."""
    table = json.loads(run("sfdisk", "--json", image))["partitiontable"]
    return [(entry["start"] * 512, entry["size"] * 512) for entry in table["partitions"]]


def content(image, number):
    start, size = partitions(image)[number - 1]
    with image.open("rb") as file:
        file.seek(start)
        return file.read(size)


@pytest.fixture(scope="module")
def built(tmp_path_factory, repository):
    folder = tmp_path_factory.mktemp("image")
    stock = folder / "stock.img"
    stock.write_bytes(bytes(32 * MIB))
    run("sfdisk", "--quiet", stock, stdin=TABLE)
    run("mkfs.vfat", "--offset", 8 * 2048, "-n", "BOOTFS", stock, 8 * 1024)
    run("mkfs.ext4", "-qF", "-E", f"offset={16 * MIB}", "-d", repository / "systemd", stock, "16M")
    script = repository / "scripts/image/finish.py"
    printed = run(sys.executable, script, stock, folder, "--base-url", "https://example.org/v1/")
    archive, manifest = (folder / line for line in printed.splitlines())
    (folder / "card.img").write_bytes(lzma.decompress(archive.read_bytes()))
    yield {"stock": stock, "card": folder / "card.img", "archive": archive, "manifest": manifest}
    shutil.rmtree(folder)


def test_boot_and_root_keep_their_content_numbers_and_disk_id(built):
    for number in (1, 2):
        assert content(built["card"], number) == content(built["stock"], number)
    assert run("sfdisk", "--disk-id", built["card"]).strip() == "0x1234abcd"


def test_the_settings_partition_holds_the_example_and_is_the_one_in_fstab(built, repository, tmp_path):
    fat = tmp_path / "settings.fat"
    fat.write_bytes(content(built["card"], 3))
    run("fsck.vfat", "-n", fat)
    assert run("mtype", "-i", fat, "::fightcam.yaml") == (repository / "docs/fightcam.yaml").read_text()
    device, folder, *_ = (repository / "scripts/image/stage/00-install/fstab").read_text().split()
    assert (device, folder) == (f"LABEL={run('fatlabel', fat).strip()}", "/etc/fightcam")


def test_root_still_grows_to_fill_the_card(built, repository, tmp_path):
    card = shutil.copy(built["card"], tmp_path / "card.img")
    os.truncate(card, 160 * MIB)
    # What the initramfs of Raspberry Pi OS runs on the first boot.
    run("parted", "-m", card, "u", "s", "resizepart", 2, 160 * 2048 - 1)
    assert partitions(card) == [(8 * MIB, 8 * MIB), (80 * MIB, 80 * MIB), (16 * MIB, 64 * MIB)]
    assert content(card, 3) == content(built["card"], 3)

    root = tmp_path / "root.ext4"
    root.write_bytes(content(card, 2))
    assert "81920 (1k) blocks long" in run("resize2fs", root)
    run("e2fsck", "-fn", root)
    unit = run("debugfs", "-R", "cat fightcam.service", root)
    assert unit == (repository / "systemd/fightcam.service").read_text()


def test_the_manifest_describes_the_image_and_lets_imager_customise_it(built):
    manifest = json.loads(built["manifest"].read_text())
    [system] = manifest["os_list"]
    assert system["url"] == f"https://example.org/v1/{built['archive'].name}"
    assert system["extract_size"] == 96 * MIB
    assert system["extract_sha256"] == hashlib.sha256(built["card"].read_bytes()).hexdigest()
    assert system["image_download_size"] == built["archive"].stat().st_size
    assert system["init_format"] == "cloudinit-rpi"
    assert all(set(board["tags"]) <= set(system["devices"]) for board in manifest["imager"]["devices"])


def test_an_image_of_another_layout_is_refused(built, repository, tmp_path):
    command = [sys.executable, repository / "scripts/image/finish.py", built["card"], tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "does not hold just" in result.stderr
    assert list(tmp_path.iterdir()) == []
