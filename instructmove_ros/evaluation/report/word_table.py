from instructmove_ros.evaluation.report.tables import words_table  # noqa: F401
