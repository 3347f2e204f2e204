"""The board as a PDF page, at its true size."""

from io import BytesIO

import numpy as np
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from instructmove_ros.calibration import board

_SQUARE_MM = round(board.SQUARE * 1000)
_LENGTH_MM = board.COLUMNS * _SQUARE_MM
_CAPTION = (
    f"Print at 100%. The ruler and the {board.COLUMNS} squares above it are {_LENGTH_MM} mm long. "
    f"If not, divide their length by {board.COLUMNS} and give that as --square.",
    f"Tape the sheet flat on the table, its middle {board.PLACE.position[0] * 100:.0f} cm in front "
    "of the point between the arms' bases, with this edge towards them.",
)


def board_pdf() -> bytes:
    file = BytesIO()
    width, height = (side * 1000 * mm for side in board.SHEET)
    page = Canvas(file, pagesize=(width, height), invariant=True)
    page.setTitle("InstructMove calibration board")
    page.setViewerPreference("PrintScaling", "None")
    page.scale(mm, mm)
    page.translate(*(side * 1000 for side in board.PATTERN_CORNER))
    _draw_pattern(page)
    _draw_ruler(page)
    page.setFont("Helvetica", 2.8)
    for line, text in enumerate(_CAPTION):
        page.drawString(0, -14.5 - 3.5 * line, text)
    page.save()
    return file.getvalue()


def _draw_pattern(page: Canvas) -> None:
    """As one path, since cells that are filled one by one leave hairlines between them."""
    cell = _SQUARE_MM / board.CELLS
    ink = page.beginPath()
    for row, column in np.argwhere(board.cells()[::-1] == 0).tolist():
        ink.rect(column * cell, row * cell, cell, cell)
    page.drawPath(ink, stroke=0, fill=1)


def _draw_ruler(page: Canvas) -> None:
    page.setLineWidth(0.15)
    page.setFont("Helvetica", 2.4)
    for mark in range(_LENGTH_MM + 1):
        page.line(mark, -5, mark, -8 if mark % 10 == 0 else -7.2 if mark % 5 == 0 else -6.4)
        if mark % 10 == 0:
            page.drawCentredString(mark, -10.6, str(mark))
