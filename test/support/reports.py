"""Run folders with chosen outcomes, for the report to read."""

import csv
import json

from instructmove_ros.cli.report import report
from instructmove_ros.data.result import Result, outcome_name
from instructmove_ros.evaluation.audit import Audit, AuditedTrial


def result(seed, outcome, **fields):
    """`outcome` is True, False, or None for unknown."""
    stages = {"reach_pick": outcome, "lift_pick": outcome}
    usual = {
        **{"task": "pick_category", "split": "seen", "robot": "dual_piperx", "backend": "sim"},
        **{"policy": "a", "instruction": "lift the pear", "candidates": 4, "targets": 4},
        **{"paper": stages, "strict": stages, "success": bool(outcome), "wrong_objects": ()},
        **{"duration": 5, "stop_reason": "decided", "scene": f"layout{seed}"},
        "fingerprint": {"weights": "a1"},
        "failure": "no_reach" if outcome is False else None,
    }
    return Result(seed=seed, **usual | fields)


def scoring(count, trials, first=0, **fields):
    return [result(first + index, index < count, **fields) for index in range(trials)]


def run_folder(path, results, **settings):
    path.mkdir(parents=True, exist_ok=True)
    (path / "run.json").write_text(json.dumps({"mode": "batch"} | settings))
    (path / "results.jsonl").write_text("".join(r.model_dump_json() + "\n" for r in results))
    return path


def reported(*folders, out):
    """Runs the command in this process, and gives its `summary.json`."""
    report.main([*map(str, folders), "--out", str(out)], standalone_mode=False)
    return json.loads((out / "summary.json").read_text())


def rows_of(file):
    with file.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def audited(path, results, says, count):
    """Stores an audit of the first `count` in a random order. `says` gives the person's verdict."""
    audit, by_name = Audit.new(), {each.name: each for each in results}
    for name in audit.order(by_name)[:count]:
        person, judge = outcome_name(says(by_name[name])), outcome_name(by_name[name].outcome)
        audit.trials[name] = AuditedTrial(person=person, judge=judge, time="2026-01-01T12:00:00Z")
    audit.write(path)
    return audit
