"""Bounds what an MCAP file unpacks to. The mcap package bounds only the packed bytes."""

import io
import struct
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.opcode import Opcode
from mcap.records import Chunk
from mcap.stream_reader import MAGIC_SIZE

from instructmove_ros.errors import check_size

MAX_RECORD_BYTES = 256 << 20

_MAX_OVERLAP_BYTES = 2 << 30
_RECORD_HEAD = struct.Struct("<BQ")
_CHUNK_HEAD = struct.Struct("<QQQII")
_FRAME_HEAD_BYTES = 32  # zstd and LZ4 both state a frame's size within these.


def check_chunk(name: str, chunk: Chunk) -> int:
    """Checks and returns the unpacked size. Decompressors trust the frame, not the chunk."""
    size = chunk.uncompressed_size
    if chunk.compression == "zstd":
        size = max(size, zstandard.frame_content_size(chunk.data))
    elif chunk.compression == "lz4":
        size = max(size, lz4.frame.get_frame_info(chunk.data)["content_size"])
    check_size(f"{name} has a chunk that", size, MAX_RECORD_BYTES)
    return size


def check_chunks(file: BinaryIO) -> None:
    """Checks every chunk, and the total of any that overlap in time and so unpack together."""
    changes = []
    for chunk in _chunk_heads(file):
        size = check_chunk(file.name, chunk)
        changes += [(chunk.message_start_time, size), (chunk.message_end_time + 1, -size)]
    most = max(accumulate(change for _, change in sorted(changes)), default=0)
    check_size(f"{file.name} has overlapping chunks, which", most, _MAX_OVERLAP_BYTES)


def _chunk_heads(file: BinaryIO) -> Iterator[Chunk]:
    """Each chunk, with only the first bytes of its data."""
    offset = MAGIC_SIZE
    while True:
        file.seek(offset)
        opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
        if opcode in (0, Opcode.DATA_END, Opcode.FOOTER):
            return
        if opcode == Opcode.CHUNK:
            start, end, size, crc, name_size = _CHUNK_HEAD.unpack(file.read(_CHUNK_HEAD.size))
            compression = file.read(min(name_size, _FRAME_HEAD_BYTES)).decode()
            file.seek(8, io.SEEK_CUR)  # The length of its data.
            yield Chunk(compression, file.read(_FRAME_HEAD_BYTES), end, start, crc, size)
        offset += _RECORD_HEAD.size + length
