"""Takes docs/images/live.png: the Live view while the shipped model raises the simulated brawl.

python -m scripts.screenshot
"""

import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

from fightcam.sources.demo import BRAWL_END_S, DURATION_S, FPS
from scripts.demo import HOST, running_camera

TARGET = Path(__file__).parents[1] / "docs/images/live.png"
PASSES_BEFORE = 2  # they fill the trace


class Webhook(BaseHTTPRequestHandler):
    """Without an output, the page would be covered in warnings."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("error: chromium is not installed")
    webhook = HTTPServer((HOST, 0), Webhook)
    threading.Thread(target=webhook.serve_forever, daemon=True).start()
    notify = {"webhook": f"http://{HOST}:{webhook.server_port}/"}
    with (
        running_camera(stdout=subprocess.DEVNULL, notify=notify) as camera,
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_viewport_size({"width": 1200, "height": 760})
        camera.wait_for_frames(PASSES_BEFORE * DURATION_S * FPS)
        page.goto(camera.url)
        page.get_by_label("Password").fill(camera.password)
        page.keyboard.press("Enter")
        camera.wait_for_frames((PASSES_BEFORE * DURATION_S + BRAWL_END_S - 2) * FPS)
        page.locator("body.fighting").wait_for()
        page.screenshot(path=TARGET)
    print(TARGET)


if __name__ == "__main__":
    main()
