"""The manual's examples: its Python blocks run, and its commands parse."""

import re
import shlex
from pathlib import Path

import pytest

from pgot_pyg import cli

CHECKOUT = Path(__file__).parents[1]
PAGES = [
    page.relative_to(CHECKOUT).as_posix()
    for folder in (".", "docs", "datasets", "train")
    for page in sorted((CHECKOUT / folder).glob("*.md"))
]
BLOCK = re.compile(r"^(?P<skip><!-- not run -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE)
SPELLINGS = {r"(?:\S*/)?pgot ": "", r".* -m pgot_pyg ": "", r"\S*python3? train/run\.py ": "train "}


def blocks(page, *languages):
    return [block for block in BLOCK.finditer((CHECKOUT / page).read_text("utf-8")) if block["language"] in languages]


def python_blocks(page):
    """Each is padded to its place in the page, so that a traceback shows the right lines."""
    runnable = [block for block in blocks(page, "python") if not block["skip"]]
    return ["\n" * block.string.count("\n", 0, block.start("code")) + block["code"] for block in runnable]


def shell_lines(page):
    script = "".join(block["code"] for block in blocks(page, "bash", "sh"))
    return re.split(r"\n| && ", script.replace("\\\n", " "))


def commands(page):
    """The arguments of each of our commands. A synopsis counts with all its options, and each first alternative."""
    for line in shell_lines(page):
        for spelling, command in SPELLINGS.items():
            if start := re.match(spelling, line):
                yield shlex.split(command + re.sub(r"[][]|\|\w+| \.\.\.", "", line[start.end() :]), comments=True)


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)))
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for code in python_blocks(page):
        exec(compile(code, CHECKOUT / page, "exec"), names)


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))])
def test_commands_parse(page, monkeypatch):
    for words in commands(page):
        monkeypatch.setattr(f"pgot_pyg.cli.{words[0]}.run", lambda args: None)
        assert cli.main(words) == 0, words


@pytest.mark.parametrize("page", PAGES)
def test_the_benchmarks_that_a_page_names_exist(page):
    text = (CHECKOUT / page).read_text("utf-8")
    assert "python benchmarks/" not in text, "They import each other, so write: python -m benchmarks.NAME"
    for name in re.findall(r"-m benchmarks\.(\w+)", text):
        assert (CHECKOUT / "benchmarks" / f"{name}.py").is_file()
