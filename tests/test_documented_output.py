"""Runs the manual's console examples, and compares what they print with what the pages show.

Each page starts in a fresh copy of the sample lake. `make docs` rewrites the pages' output.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
CONSOLE = re.compile(r"(?<=^```console\n).*?(?=^```)", re.S | re.M)
# These vary between runs, or with the version of the engine that wrote the sample.
VARYING = [
    (r"\bin \d[\dhms.µ]*s\b", "in TIME"),
    (r"\d[\d.,]* [KMG]?B\b", "SIZE"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*", "MOMENT"),
    (r" +", " "),
]


def steady(text):
    for pattern, word in VARYING:
        text = re.sub(pattern, word, text)
    return text


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    subprocess.run([sys.executable, ROOT / "examples/sample_lake.py"], cwd=folder, check=True)
    return folder


@pytest.fixture
def replay(desilt, sample, tmp_path):
    """Runs the commands of a console block, and returns the block as it should read."""
    folder = shutil.copytree(sample, tmp_path / "data")
    env = os.environ | {"PATH": f"{desilt.binary.parent}{os.pathsep}{os.environ['PATH']}"}

    def run(block):
        transcript = ""
        for command in re.findall(r"^\$ (.*)", block[0], re.M):
            done = subprocess.run(
                ["bash", "-c", command], cwd=folder, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, (command, done.stderr)
            transcript += f"$ {command}\n{done.stdout}"
        return shorten_paths(transcript, str(folder))

    return run


def shorten_paths(text, folder):
    """Spells the folder /data, and narrows the heading of a table whose rows start with it."""
    padding = " " * (len(folder) - len("/data"))
    return text.replace(folder, "/data").replace(f"\nTABLE{padding}", "\nTABLE")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if CONSOLE.search(page.read_text())], ids=lambda page: page.stem
)
def test_a_page_shows_what_its_commands_print(page, replay):
    shown = page.read_text()
    printed = CONSOLE.sub(replay, shown)
    if os.environ.get("DESILT_REFRESH_DOCS") and steady(printed) != steady(shown):
        page.write_text(printed)
    else:
        assert steady(printed) == steady(shown), "if the new output is right, run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in anchors, f"{path}#{anchor}"
