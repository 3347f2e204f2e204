"""The manual's examples of wordings, run as they are written."""

import re
import shlex

from instructmove_ros.tasks.spec import Description, Meaning
from instructmove_ros.tasks.wording.file import read_wording
from instructmove_ros.tasks.wording.sentences import SeededWording
from support.commands import instructmove, results_in
from support.paths import ROOT


def section(page, heading):
    text = (ROOT / "docs" / page).read_text("utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return text, dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))


def test_three_english_templates_are_checked_played_and_scored(tmp_path):
    _, blocks = section("extending.md", "Your own words")
    (tmp_path / "polite.yaml").write_text(blocks["yaml"])
    check, evaluate = (shlex.split(line)[1:] for line in blocks["bash"].splitlines())
    assert "pick_category: I need the " in instructmove(*check, cwd=tmp_path).stdout
    brief = "--episodes", 3, "--seed", 0, "--time-limit", 1, "--policy", "idle", "--no-baseline"
    instructmove(*evaluate, *brief, cwd=tmp_path)
    used = {result["template"] for result in results_in(tmp_path / "runs/polite")}
    assert used == {"hand me {object}", "I need {object}", "{object}, please"}
    assert "I need {object}" in (tmp_path / "runs/polite/report.html").read_text("utf-8")
    lacking = instructmove("wording", "polite.yaml", "--task", "place_a2b", cwd=tmp_path, status=2)
    assert lacking.stdout.startswith("templates:\n  place:")


def test_the_russian_example_says_what_the_manual_says(tmp_path):
    text, blocks = section("formats.md", "Wording")
    (tmp_path / "russian.yaml").write_text(blocks["yaml"], "utf-8")
    meaning = Meaning(pick=Description(category="mug", color="red"), place={"category": "bowl"})
    words = SeededWording(read_wording(tmp_path / "russian.yaml"), "place_a2b", "seen", 0)
    assert f'"{words.sentence(meaning, "in", []).text}"' in text
