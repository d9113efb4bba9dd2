"""Runs the examples in the README and the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, python


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def shell(tmp_path):
    """Runs a script in a scratch folder that looks like the checkout."""
    for folder in ("build", "examples", "include"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(script):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(page):
    printed = "".join(python(block, cwd=ROOT) for block in blocks(page, "python"))
    assert "log(price)" in printed


@pytest.mark.parametrize("page", ["README.md", "docs/command-line.md"])
def test_shell_examples(page, shell):
    printed = "".join(shell(block) for block in blocks(page, "sh") if block.startswith("manyfit"))
    assert "west,log(price),-" in printed


def test_cpp_example_prints_what_its_comment_says(tmp_path, shell):
    (source,) = blocks("README.md", "cpp")
    (tmp_path / "example.cpp").write_text(source)
    command = re.search(r"`(g\+\+ .*?)`", (ROOT / "README.md").read_text())[1]
    assert f"// {shell(command + ' && ./a.out')}" in source


def test_demo(shell):
    printed = shell("python examples/demo.py")
    assert printed.count("142 problems") == 3
    assert "Rwanda" in printed
    assert re.search(r"100,000 simulated groups .* back end,\n.* (94\.[5-9]|95\.[0-5])% of 95% intervals", printed)
