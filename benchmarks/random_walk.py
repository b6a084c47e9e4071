"""A long random walk through the app in Chromium. Usage: random_walk [SEED] [STEPS]"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser.server import CHROMIUM, QUIET, serving
from tests.browser.walk import walk

if __name__ == "__main__":
    seed, steps = map(int, sys.argv[1:] or (1, 150))
    expect.set_options(timeout=30_000)
    with tempfile.TemporaryDirectory() as place, sync_playwright() as playwright:
        folder = Path(place)
        os.environ["CLINRISK_HOME"] = str(folder / "home")
        context = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_context()
        with serving(folder / "home") as address:
            taken = walk(context, address, folder, seed, steps)
    print(f"All agreed over {len(taken)} steps: {dict(Counter(taken))}")
