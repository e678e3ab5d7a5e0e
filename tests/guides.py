"""Running a guide's code blocks as they are written."""

import re
import shlex
import subprocess
import sys

from assets.study.environment import tool_environment
from assets.versioning.fingerprints import SOURCE


def blocks(guide, language, **values):
    """Returns the code of a guide or, given `guide#Heading`, of one section."""
    name, _, heading = guide.partition("#")
    page = (SOURCE / f"docs/guides/{name}.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else page
    text = "".join(re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL))
    return re.sub(r"\b[A-Z]{4,}\b", lambda word: shlex.quote(str(values.get(word[0], word[0]))), text)


def follow(guide, folder, **values):
    """Its shell commands, with these values for the words in capitals. Returns what they printed."""
    return _printed(["bash", "-e", "-c", blocks(guide, "sh", **values)], folder)


def compute(guide, folder):
    return _printed([sys.executable, "-c", blocks(guide, "python")], folder)


def _printed(command, folder):
    done = subprocess.run(command, cwd=folder, env=tool_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
