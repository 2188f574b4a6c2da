"""The page of `heddle explain --html`, in a real browser if there is one."""

import json
import re
import shutil
import subprocess

import pytest

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
SPEC = {"kind": "exchange", "dtype": "int32", "threads": 8, "items": 4, "from": "striped", "to": "blocked"}
# At thread 5 of 8 and slot 2 of 4 in the first map.
POINT = """<script>
const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
canvas.dispatchEvent(new PointerEvent("pointermove",
  {clientX: box.x + box.width * 5.5 / 8, clientY: box.y + box.height * 2.5 / 4}));
</script>"""


@pytest.mark.skipif(not BROWSER, reason="no browser")
def test_pointing_at_an_element_follows_it(build, tmp_path, monkeypatch):
    monkeypatch.setenv("HEDDLE_CACHE_DIR", str(tmp_path / "cache"))
    command = [build / "bin/heddle", "explain", "-", "--html", "-"]
    page = tmp_path / "page.html"
    page.write_text(subprocess.check_output(command, input=json.dumps(SPEC), text=True) + POINT)
    options = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={tmp_path}"]
    dom = subprocess.check_output([BROWSER, *options, "--dump-dom", page.as_uri()], text=True, timeout=300)
    assert re.findall("<output>(.*?)</output>", dom) == [
        "thread 5 (warp 0, lane 5), slot 2: value[21]",
        "thread 5 (warp 0, lane 5), slot 1: value[21]",
    ]
