"""The judge's agreement with a person, in each run folder that has been audited."""

from collections.abc import Sequence

from instructmove_ros.evaluation.audit import Agreement, Audit, agreement
from instructmove_ros.evaluation.report.runs import StoredRun
from instructmove_ros.evaluation.summary import percent


class FolderAudit(Agreement):
    """One folder's audit. Those of two folders are not one random sample, so none are pooled."""

    folder: str
    """Empty in a folder's own report."""

    def __str__(self) -> str:
        rate, where = self.rate, f" in {self.folder}" if self.folder else ""
        lead = f"Audit of {self.audited} of {self.population} trials{where}, drawn at random"
        if not rate.trials:
            return f"{lead}: in none could both the judge and the person tell the outcome."
        low, high = rate.interval
        words = (
            f"{lead}: the judge agreed with a person on {rate.count} of {rate.trials} "
            f"({percent(rate.share)}, 95% interval {low * 100:.0f} to {high:.0%})."
        )
        others = {
            "false successes": self.counts["success"]["failure"],
            "false failures": self.counts["failure"]["success"],
            "left out since one could not tell": self.audited - rate.trials,
        }
        listed = "; ".join(f"{kind}: {count}" for kind, count in others.items() if count)
        return f"{words} {listed.capitalize()}." if listed else words


def audits(runs: Sequence[StoredRun]) -> list[FolderAudit]:
    """Each audit once. Of a folder and its copies, the one whose audit went furthest counts."""
    found: dict[str, FolderAudit] = {}
    for run in runs:
        audit = Audit.read(run.path) if run.results else None
        if audit and (own := agreement([(run.path, run.results)])):
            known = found.get(audit.key)
            if known is None or (own.audited, own.population) > (known.audited, known.population):
                found[audit.key] = FolderAudit(**dict(own), folder=run.name)
    return list(found.values())
