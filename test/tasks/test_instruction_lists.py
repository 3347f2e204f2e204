"""Lists of instructions, as people save them."""

import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.tasks.user_instructions import read_instructions


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "fold the towel\nstack red, then blue\n"),
        ("a.txt", "\ufeff# Monday\r\n\r\n1. fold  the towel \r\n- stack red, then blue"),
        ("a.csv", 'Instruction\nfold the towel\n"stack red, then blue"\n'),
        (
            "a.csv",
            "List;;\nid;INSTRUCTION;note\n1;fold the towel;x\n;;\n2;stack red, then blue;\n",
        ),
        ("a.tsv", "instructions\tby\nfold the towel\tme\nstack red, then blue\tme\n"),
    ],
)
def test_a_list_as_people_save_it_means_the_same(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_instructions(tmp_path / name) == ("fold the towel", "stack red, then blue")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,fold the towel\n", "head the column"),
        (b"\n# none\n", "no instructions"),
        ("caf\u00e9".encode("utf-16"), "not UTF-8"),
        (b"x" * 501, "500 characters"),
        (b"x\n" * 500_001, "bytes at most"),
        (b"id,instruction\n1,stack red, then blue\n", "line 2: more cells than headings"),
        (b'id,instruction\n1,"fold the towel\n2,wave\n', "line 2: a quote is never closed"),
    ],
    ids=range(7),
)
def test_a_list_that_cannot_be_read_names_the_cause(tmp_path, data, message):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(InstructMoveError, match=message):
        read_instructions(tmp_path / "a.csv")
