"""The board and objects' markers as PDF pages, at their true size."""

from collections.abc import Mapping
from io import BytesIO

import numpy as np
from PIL import Image
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.geometry import Array
from instructmove_ros.objects import markers as marking
from instructmove_ros.rig.calibration import board
from instructmove_ros.utils.lettering import text_mask

_SQUARE_MM = round(board.SQUARE * 1000)
_LENGTH_MM = board.COLUMNS * _SQUARE_MM
_CAPTION = (
    f"Print at 100%. The ruler and the {board.COLUMNS} squares above it are {_LENGTH_MM} mm long. "
    f"If not, divide their length by {board.COLUMNS} and give that as --square.",
    f"Tape the sheet flat on the table, its middle {board.PLACE.position[0] * 100:.0f} cm in front "
    "of the point between the arms' bases, with this edge towards them.",
)
_MARKER_CAPTION = (
    f"Print at 100%: the ruler is {_LENGTH_MM} mm long. Cut along the grey lines, or outside them.",
    "Stick each flat in the middle of its object's top, or of a container's floor, with the edge "
    "that is at the top here along the object's length.",
)
_AREA_HEIGHT_MM = 178  # Between the ruler and the top margin.
_NAME_MM = 6
_FONT_MM, _FONT_PIXELS = 2.8, 72


def board_pdf() -> bytes:
    page = _document("InstructMove calibration board")
    _begin_page(page, _CAPTION)
    _draw_cells(page, board.cells(), _SQUARE_MM / board.CELLS)
    return page.getpdfdata()


def markers_pdf(markers: Mapping[str, tuple[int, float]]) -> bytes:
    """Lays out markers in rows, largest first. Each object's name maps to an id and a side in m."""
    page = _document("InstructMove object markers")
    _begin_page(page, _MARKER_CAPTION)
    left, top, bottom = 0.0, float(_AREA_HEIGHT_MM), float(_AREA_HEIGHT_MM)
    for name, (number, side) in sorted(markers.items(), key=lambda item: -item[1][1]):
        cells, cell = marking.label_cells(number), side * 1000 / marking.CELLS
        facts, size = f": id {number}, {side * 1000:g} mm", len(cells) * cell
        if size + _NAME_MM > _AREA_HEIGHT_MM:
            most = int((_AREA_HEIGHT_MM - _NAME_MM) * marking.CELLS / len(cells))
            raise InstructMoveError(f"the marker of {name} fits no page; make it {most} mm or less")
        width = max(size, _name_width(page, name[:60]) + page.stringWidth(facts))
        if left + width > _LENGTH_MM:
            left, top = 0, bottom
        if top - size - _NAME_MM < 0:
            page.showPage()
            _begin_page(page, _MARKER_CAPTION)
            left, top, bottom = 0, _AREA_HEIGHT_MM, _AREA_HEIGHT_MM
        page.saveState()
        page.translate(left, top - size)
        _draw_cells(page, cells, cell)
        page.setStrokeGray(0.75)
        page.rect(0, 0, size, size)
        _draw_name(page, name[:60], facts)
        page.restoreState()
        left, bottom = left + width + 4, min(bottom, top - size - _NAME_MM)
    return page.getpdfdata()


def _name_width(page: Canvas, name: str) -> float:
    if name.isascii():
        return float(page.stringWidth(name))
    return float(text_mask(name, _FONT_PIXELS)[0].shape[1] * _FONT_MM / _FONT_PIXELS)


def _draw_name(page: Canvas, name: str, facts: str) -> None:
    """A name in another script goes in as a picture, so that every printer shows it."""
    if name.isascii():
        page.drawString(0, -3.5, name + facts)
        return
    (mask, above), pixel = text_mask(name, _FONT_PIXELS), _FONT_MM / _FONT_PIXELS
    height, width = (side * pixel for side in mask.shape)
    picture = ImageReader(Image.fromarray(255 - mask))
    page.drawImage(picture, 0, -3.5 + above * pixel - height, width, height)
    page.drawString(width, -3.5, facts)


def _document(title: str) -> Canvas:
    width, height = (side * 1000 * mm for side in board.SHEET)
    page = Canvas(BytesIO(), pagesize=(width, height), invariant=True)
    page.setTitle(title)
    page.setViewerPreference("PrintScaling", "None")
    return page


def _begin_page(page: Canvas, caption: tuple[str, ...]) -> None:
    """Draws the ruler and caption, and leaves the page in mm with its origin above the ruler."""
    page.scale(mm, mm)
    page.translate(*(side * 1000 for side in board.PATTERN_CORNER))
    _draw_ruler(page)
    page.setFont("Helvetica", _FONT_MM)
    for line, text in enumerate(caption):
        page.drawString(0, -14.5 - 3.5 * line, text)


def _draw_cells(page: Canvas, cells: Array, cell: float) -> None:
    """Draws the cells as one path, since filling them one by one leaves hairlines between them."""
    ink = page.beginPath()
    for row, column in np.argwhere(cells[::-1] == 0).tolist():
        ink.rect(column * cell, row * cell, cell, cell)
    page.drawPath(ink, stroke=0, fill=1)


def _draw_ruler(page: Canvas) -> None:
    page.setLineWidth(0.15)
    page.setFont("Helvetica", 2.4)
    for mark in range(_LENGTH_MM + 1):
        page.line(mark, -5, mark, -8 if mark % 10 == 0 else -7.2 if mark % 5 == 0 else -6.4)
        if mark % 10 == 0:
            page.drawCentredString(mark, -10.6, str(mark))
