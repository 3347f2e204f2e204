"""The encodings, URLs and layout files, without a server."""

import io
import json
import pickle
import subprocess
import sys

import msgpack
import numpy as np
import pytest

from instructmove_ros.errors import InstructMoveError
from instructmove_ros.policies.remote import check_url, codec, remote_client, roboorchard
from instructmove_ros.policies.remote.errors import WireError, last_line
from instructmove_ros.policies.remote.key_maps import load_layout, openpi_presets

# What each project's own encoder makes of this array; docs/performance.md has the revisions.
ARRAY = np.array([[0.5, -2], [3, 4]], np.float32)
DATA = b"\x00\x00\x00?\x00\x00\x00\xc0\x00\x00@@\x00\x00\x80@"
OPENPI = (
    b"\x81\xa7actions\x84\xc4\x0b__ndarray__\xc3\xc4\x04data\xc4\x10%b"
    b"\xc4\x05dtype\xa3<f4\xc4\x05shape\x92\x02\x02" % DATA
)
OPENPI_SCALAR = (
    b"\x83\xc4\r__npgeneric__\xc3\xc4\x04data\xcb?\xf8\x00\x00\x00\x00\x00\x00\xc4\x05dtype\xa3<f4"
)
GROOT = (
    b"\x81\xa7actions\x85\xc4\x02nd\xc3\xc4\x04type\xa3<f4\xc4\x04kind\xc4\x00"
    b"\xc4\x05shape\x92\x02\x02\xc4\x04data\xc4\x10%b" % DATA
)
GROOT_NPY = (
    b"\x81\xa7actions\x82\xb1__ndarray_class__\xc3\xa6as_npy\xc4\x90\x93NUMPY\x01\x00v\x00"
    b"{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }%b\n%b" % (b" " * 58, DATA)
)
ROBOORCHARD = (
    b'\x00\x00\x00\x00\x00\x00\x00\x92{"rgb":{"dtype":"float32","shape":[2,2],"data":'
    b'{"__bytes_idx__":0}},"actions":{"__tensor__":{"dtype":"float32","shape":[2,2]},'
    b'"__tensor_idx__":1}}' + 2 * (b"\x00\x00\x00\x00\x00\x00\x00\x10" + DATA)
)
ROBOFOLLOW = (
    b'{"actions": {"__numpy_array__": true, "data": "AAAAPwAAAMAAAEBAAACAQA==", '
    b'"dtype": "float32", "shape": [2, 2]}}'
)


def from_robofollow(data):
    return codec.parse_json(data, codec.from_robofollow)


DECODERS = {
    OPENPI: codec.unpack,
    GROOT: codec.unpack,
    GROOT_NPY: codec.unpack,
    ROBOORCHARD: roboorchard.decode,
    ROBOFOLLOW: from_robofollow,
}
NAMES = ["openpi", "groot", "groot-npy", "roboorchard", "robofollow"]


@pytest.mark.parametrize("array", [ARRAY, np.asfortranarray(ARRAY)], ids=["rows", "columns"])
def test_arrays_are_encoded_to_the_bytes_that_upstream_writes(array):
    assert codec.pack({"actions": array}, codec.openpi_array) == OPENPI
    assert codec.pack({"actions": array}, codec.groot_array) == GROOT
    assert codec.pack({"actions": array}, codec.groot_npy_array) == GROOT_NPY
    assert roboorchard.encode({"rgb": array, "actions": roboorchard.Tensor(array)}) == ROBOORCHARD
    assert json.dumps({"actions": array}, default=codec.robofollow_array).encode() == ROBOFOLLOW


@pytest.mark.parametrize("data", DECODERS, ids=NAMES)
def test_the_bytes_that_upstream_writes_are_decoded(data):
    np.testing.assert_array_equal(DECODERS[data](data)["actions"], ARRAY, strict=True)


@pytest.mark.parametrize("data", DECODERS, ids=NAMES)
def test_a_damaged_message_is_read_or_refused_but_never_crashes(data):
    rng = np.random.default_rng(0)
    for end in range(len(data)):
        with pytest.raises(WireError):
            DECODERS[data](data[:end])
    refused = 0
    for place, byte in rng.integers((len(data), 256), size=(1000, 2)):
        try:
            DECODERS[data](data[:place] + bytes([byte]) + data[place + 1 :])
        except WireError:
            refused += 1
    assert refused > 100


def npy(array, **changes):
    file = io.BytesIO()
    if changes:
        np.lib.format.write_array_header_1_0(
            file, np.lib.format.header_data_from_array_1_0(array) | changes
        )
    else:
        np.save(file, array)
    return {"__ndarray_class__": True, "as_npy": file.getvalue()}


def test_scalars_and_other_memory_layouts_are_decoded():
    assert codec.unpack(OPENPI_SCALAR) == 1.5
    assert codec.unpack(msgpack.packb({b"nd": False, b"type": "<f4", b"data": DATA[:4]})) == 0.5
    for array in (np.asfortranarray(ARRAY), ARRAY.astype(">f8")):
        np.testing.assert_array_equal(codec.unpack(msgpack.packb(npy(array))), ARRAY)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def openpi(**changes):
    return codec.openpi_array(ARRAY) | {key.encode(): value for key, value in changes.items()}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({b"nd": True, b"kind": b"O", b"data": pickle.dumps(Trap())}, "pickled"),
        (npy(np.array([Trap()])), "pickled"),
        ({"__ndarray_class__": True, "as_npy": pickle.dumps(Trap())}, "pickled"),
        (openpi(dtype="|O"), "pickled"),
        (pickle.dumps(Trap()), "pickled"),
        (openpi(dtype="f4,f4"), "has the type f4,f4"),
        (openpi(dtype=[["a", "<f4"]]), "has the type"),
        (npy(np.zeros(2, "f4,f4")), "has the type |V8"),
        (openpi(dtype="<c8"), "has the type"),
        (openpi(shape=[3, 2]), r"shape \(3, 2\) has 16 bytes"),
        (openpi(shape=[-1, 2]), "has the shape"),
        (openpi(shape=[2**40, 0], data=b""), "oversized"),
        (npy(ARRAY, shape=(2**40, 14)), "has 0 bytes"),
        (openpi(dtype="<U1"), "not an array of numbers"),
        ([[1, "2"]], "not an array of numbers"),
        ([[1, None]], "not an array of numbers"),
        ([[1, 2], [3]], "differ in shape"),
        ([[[]] * 1000] * 1000, "oversized"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_but_plain_numbers_is_refused(message, cause):
    with pytest.raises(WireError, match=cause):
        codec.numbers(codec.unpack(msgpack.packb(message)), "actions")


@pytest.mark.parametrize("depth", [17, 100_000])
def test_nesting_is_bounded(depth):
    with pytest.raises(WireError, match="nested more than 16"):
        codec.unpack(b"\x91" * depth + b"\x00")
    with pytest.raises(WireError, match="nested more than 16"):
        codec.parse_json(b"[" * depth + b"]" * depth)


def test_a_servers_error_is_cut_to_its_point_and_cannot_drive_the_terminal(monkeypatch):
    monkeypatch.setenv("INSTRUCTMOVE_POLICY_KEY", "sesame")
    text = (
        "Traceback:\n  File x\n\x1b[31mnoise\nKeyError: \x1b[2Jno\x07 sesame\n----\nSet JAX_X=1\n"
    )
    assert last_line(text) == "KeyError: no ***"
    assert last_line("first\nsecond\n^^^\n") == "second"
    assert len(last_line("x" * 10**6)) < 400


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" OpenPI://GPU-box/ ", "openpi://gpu-box:8000"),
        ("groot://[::1]", "groot://[::1]:5555"),
        ("groot://[FE80::1]:08000", "groot://[fe80::1]:8000"),
        ("roboorchard://10.0.0.2", "roboorchard://10.0.0.2:8765"),
        ("robofollow://my_host", "robofollow://my_host:8999"),
    ],
)
def test_a_url_is_normalised(typed, url):
    assert check_url(typed) == url == check_url(url)


@pytest.mark.parametrize(
    "rest", ["", ":1", "::1", "[x]", "h:0", "h:65536", "h:x", "h/path", "a b", "a..b", "h\n:1"]
)
def test_a_bad_url_is_answered_with_the_form(rest):
    with pytest.raises(InstructMoveError, match="openpi://HOST:PORT"):
        check_url(f"openpi://{rest}")


@pytest.mark.parametrize("url", ["openpi://me:sesame@h", "groot://h?key=sesame", "ws://sesame@h"])
def test_a_key_in_a_url_is_refused_and_not_repeated(url):
    with pytest.raises(InstructMoveError, match="INSTRUCTMOVE_POLICY_KEY") as error:
        check_url(url)
    assert "sesame" not in str(error.value)


def test_naming_the_schemes_loads_no_protocol():
    code = "import sys, instructmove_ros.policies.remote; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).split()
    assert not {"numpy", "zmq", "websockets"} & set(loaded)


def test_a_layout_file_keeps_the_case_of_the_servers_keys(robot, tmp_path):
    path = tmp_path / "layout.yaml"
    path.write_text("Cameras:\n  Left Wrist: [Obs, Hand.RGB]\nState: qPos\nChannels: Last\n")
    layout = load_layout(str(path), openpi_presets(robot), robot, nested=True)
    assert layout.cameras == {"left_wrist": ("Obs", "Hand.RGB")}
    assert (layout.state, layout.actions) == ({"all": ("qPos",)}, {"all": ("actions",)})
    assert layout.channels == "last"


@pytest.mark.parametrize(
    ("scheme", "text", "cause"),
    [
        ("openpi", "camera: x", "unknown key 'camera'"),
        ("openpi", "cameras: {head: x}", "unknown camera 'head'"),
        ("openpi", "state: {arm: x}", "unknown part 'arm'"),
        ("openpi", "state: images", "'images' is used twice"),
        ("openpi", "state: []", "state"),
        ("openpi", "actions: {left_arm: x}", "one each for"),
        ("openpi", "channels: middle", "'first' or 'last'"),
        ("openpi", "# nothing", "is empty"),
        ("groot", "state: [a, b]", "single names"),
        ("groot", "instruction: text", "does not apply"),
        ("robofollow", "state: x", "fixes its keys"),
    ],
)
def test_a_bad_layout_is_refused_before_connecting(robot, tmp_path, scheme, text, cause):
    (tmp_path / "layout.yaml").write_text(text)
    with pytest.raises(InstructMoveError, match=cause):
        remote_client(f"{scheme}://127.0.0.1", robot, str(tmp_path / "layout.yaml"))


def test_an_unknown_layout_is_answered_with_the_presets(robot):
    with pytest.raises(InstructMoveError, match=r"YAML file, or choose from: aloha, motus$"):
        remote_client("openpi://127.0.0.1", robot, "droid")
