from instructmove_ros.evaluation.report.write import tables_for, write_page  # noqa: F401
