"""Makes the pictures in this directory from the demo.

python -m docs.images.screenshots
"""

import subprocess
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from tests.support.browser import chromium, quiet_page
from tests.support.programs import free_port
from tests.support.running import COMMAND

WIDTH, MARGIN = 1060, 12
PICTURES = {  # the page, and the elements at the top and at the bottom of the picture
    "status": ("/", "header", "main > section:nth-of-type(2)"),
    "review": ("/review", "header", "section:has(#candidates)"),
    "review-slider": ("/review", "#explorer", "#explorer"),
}


def wait_for(demo, url):
    while demo.poll() is None:
        with suppress(OSError), urllib.request.urlopen(f"{url}/readyz"):
            return
        time.sleep(1)
    raise SystemExit("The demo ended early.")


def photograph(browser, url):
    for name, (path, first, last) in PICTURES.items():
        with quiet_page(browser, url + path, WIDTH) as page:
            upper, lower = (page.locator(selector).bounding_box() for selector in (first, last))
            top = max(upper["y"] - MARGIN, 0)
            clip = {"x": 0, "y": top, "width": WIDTH, "height": lower["y"] + lower["height"] + MARGIN - top}
            page.screenshot(path=Path(__file__).with_name(f"{name}.png"), full_page=True, clip=clip)


if __name__ == "__main__":
    port = free_port()
    with subprocess.Popen([COMMAND, "demo", "--port", str(port)], stdout=subprocess.DEVNULL) as demo:
        try:
            wait_for(demo, f"http://127.0.0.1:{port}")
            with chromium() as browser:
                photograph(browser, f"http://127.0.0.1:{port}")
        finally:
            demo.terminate()
