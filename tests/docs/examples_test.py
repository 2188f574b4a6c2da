"""Runs the examples in the README and the manual.

A page's fenced blocks run in order, in a scratch folder like a built checkout, with `heddle` on the PATH:

    sh        runs under `bash -e`
    console   its `$ ` lines run; with `exact`, they may fail, but must print what follows them
    python    runs, after the page's earlier Python blocks
    c, cpp    is compiled against the library and run, if it has a `main`;
              otherwise it is only compiled, if it includes Heddle
    json      is checked by `heddle check` and by the schema, if it is a whole spec

Words after the language: `file=NAME` saves the block under that name, `gpu` runs it only where there is one,
and `norun` leaves it alone.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
HAS_GPU = Path("/dev/nvidiactl").exists()


class Reader:
    """Someone who types in a page's examples."""

    def __init__(self, folder, build, schema):
        self.folder, self.build, self.schema = folder, build, schema
        self.python_so_far = ""
        for name in ("examples", "tools", "schema"):
            shutil.copytree(ROOT / name, folder / name)
        (folder / "build").symlink_to(build)
        self.environment = os.environ | {
            "PATH": f"{build / 'bin'}:{os.environ['PATH']}",
            "HEDDLE_CACHE_DIR": str(folder / "cache"),
        }

    def run(self, *command, text="", may_fail=False):
        result = subprocess.run(
            command,
            input=text,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert may_fail or result.returncode == 0, f"{command}\n{text}\n{result.stdout}"
        return result.stdout

    def follow(self, language, words, text):
        for word in words:
            if word.startswith("file="):
                (self.folder / word.removeprefix("file=")).write_text(text)
        if "norun" in words:
            return
        runnable = HAS_GPU or "gpu" not in words
        if language == "json" and re.match(r'\{.*"(input|kind)":', text, re.DOTALL):
            self.schema.validate(json.loads(text))
            self.run("heddle", "check", "-", text=text)
        elif language in ("c", "cpp") and (" main(" in text or "#include <heddle/" in text):
            self.compile(language, text, runnable and " main(" in text)
        elif language == "python":
            compile(text, "example", "exec")
            if runnable:
                self.python_so_far += text
                self.run(sys.executable, "-c", self.python_so_far)
        elif language == "sh" and runnable:
            self.run("bash", "-eo", "pipefail", "-c", text)
        elif language == "console" and runnable:
            for command, expected in re.findall(
                r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.MULTILINE
            ):
                output = self.run("bash", "-c", command, may_fail="exact" in words)
                assert "exact" not in words or output.rstrip() == expected.rstrip(), command

    def compile(self, language, text, runnable):
        cache = (self.build / "CMakeCache.txt").read_text()
        cuda_headers = re.search(r"^HEDDLE_CUDA_INCLUDE_DIR:\w+=(.*)", cache, re.MULTILINE)[1]
        compiler = ["cc", "-xc"] if language == "c" else ["c++", "-std=c++20", "-xc++"]
        command = [*compiler, "-", "-I", ROOT / "include", "-isystem", cuda_headers]
        if not runnable:
            self.run(*command, "-fsyntax-only", text=text)
            return
        library = self.build / "lib"
        cudart = ["-L", f"{cuda_headers}/../lib", "-lcudart_static"] if "cuda_runtime" in text else []
        self.run(
            *command, "-L", library, f"-Wl,-rpath,{library}", "-lheddle", *cudart, "-o", "example", text=text
        )
        self.run("./example")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path, build, schema):
    reader = Reader(tmp_path, build, schema)
    for info, text in re.findall(r"^```(.*)\n((?:.*\n)*?)```$", page.read_text(), re.MULTILINE):
        language, *words = info.split() or ["text"]
        reader.follow(language, words, text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []


@pytest.mark.parametrize(
    ("language", "words", "text"),
    [
        ("sh", [], "false\ntrue\n"),
        ("console", [], "$ heddle check missing.json\n"),
        ("console", ["exact"], "$ echo 1\n2\n"),
        ("json", [], '{"input": {"shape": [3], "dtype": "int8"}, "ops": [{"op": "as_real"}]}'),
        ("python", [], "raise SystemExit(1)\n"),
        ("c", [], "int main(void) { return 1; }\n"),
    ],
)
def test_a_wrong_example_is_noticed(language, words, text, tmp_path, build, schema):
    with pytest.raises(AssertionError):
        Reader(tmp_path, build, schema).follow(language, words, text)


def test_the_sense_example(tmp_path, build, schema):
    reader = Reader(tmp_path, build, schema)
    shutil.copytree(ROOT / "examples/gradients", tmp_path, dirs_exist_ok=True)
    reader.compile("cpp", (tmp_path / "sense.cpp").read_text(), HAS_GPU)
