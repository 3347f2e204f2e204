"""The table of which kinds of word each policy uses."""

from instructmove_ros.evaluation.report.findings import Report
from instructmove_ros.evaluation.report.table_cells import Cells, fraction, number, p_value, rate
from instructmove_ros.evaluation.report.table_formats import Cell, Table
from instructmove_ros.evaluation.report.word_scores import WORD_READINGS


def words_table(report: Report) -> Table:
    rows = []
    for score in report.summary.words:
        anchor = report.group(score.task, score.policy, score).anchor
        cells: Cells = {
            "policy": score.policy,
            "task": score.task,
            "word": score.word,
            "chose rightly": rate(score.right, anchor),
            "no choice": number(score.no_choice),
            "chance": fraction(score.chance),
            "p (Holm)": p_value(score.p_holm),
            "uses it": Cell(WORD_READINGS[score.reading], tone=score.reading),
        }
        rows.append(report.row(score, cells))
    note = (
        "How often the chosen object or container fitted each kind of word, whether or not the "
        "trial succeeded. Chance is what a policy can expect if it ignores that word and reads the "
        "others. A relation includes its anchor. Trials with no known choice are left out. The "
        "test is exact and one-sided. Counts have their percentage and its 95% Wilson interval."
    )
    return Table("words", "Which words it uses", note, rows)
