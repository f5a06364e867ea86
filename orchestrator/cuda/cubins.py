"""Reads which toolkit made a cubin, alone or inside a fatbin, from a few of its bytes.

Up to CUDA 12, a cubin's ELF header holds the toolkit as its version: 124 is 12.4. From CUDA 13,
and for Blackwell on 12.8 and 12.9, a note holds the text that `ptxas --version` prints. Stripping
a program removes neither.
"""

import re
import struct
from collections.abc import Callable

import zstandard

# Gives up to `size` bytes of a file from `offset`: read(offset, size).
Read = Callable[[int, int], bytes]

FATBIN_MAGIC = b"\x50\xed\x55\xba\x01\x00\x10\x00"
ELF_MAGIC = b"\x7fELF"

_FATBIN_HEADER_SIZE = 16  # the magic number, then the size of all its entries
_ENTRY_HEADER = struct.Struct("<H2xIQI20xQ")  # kind, its own size, payload size, packed size, flags
_CUBIN_ENTRY = 2
_LZ4_FLAG = 0x2000
_ZSTD_FLAG = 0x8000

_ELF_HEADER = struct.Struct("<4s14xHI")  # magic, machine, version
_CUDA_MACHINE = 190
_VERSIONS_THAT_NAME_A_TOOLKIT = range(80, 200)
_TOOL_NOTE = re.compile(rb"Cuda compilation tools, release (\d+\.\d+)")

# The note follows the tables of names, which are long only in a cubin with very many kernels.
_PREFIX_SIZES = (4096, 256 * 1024, 16 * 1024 * 1024)


def is_cubin(head: bytes) -> bool:
    """Whether these are the first bytes of a cubin."""
    if len(head) < _ELF_HEADER.size:
        return False
    magic, machine, _ = _ELF_HEADER.unpack_from(head)
    return bool(magic == ELF_MAGIC and machine == _CUDA_MACHINE)


def toolkit_of_cubin(read: Read) -> str:
    """The toolkit of a file that is one cubin, as "12.4"; empty if it does not say."""
    return _toolkit_of_payload(read, offset=0, size=_PREFIX_SIZES[-1], flags=0)


def fatbin_size(read: Read, offset: int) -> int:
    """The size of the fatbin at this offset, with its header."""
    entries_size = int.from_bytes(read(offset + len(FATBIN_MAGIC), 8), "little")
    return _FATBIN_HEADER_SIZE + entries_size


def toolkit_of_fatbin(read: Read, offset: int) -> str:
    """The toolkit of the first cubin in the fatbin at this offset; empty if it has only PTX.

    One call of nvcc makes a whole fatbin, so its first cubin speaks for the others.
    """
    position = offset + _FATBIN_HEADER_SIZE
    end = offset + fatbin_size(read, offset)
    while position < end:
        entry = read(position, _ENTRY_HEADER.size)
        if len(entry) < _ENTRY_HEADER.size:
            break
        kind, header_size, payload_size, packed_size, flags = _ENTRY_HEADER.unpack(entry)
        payload = position + header_size
        position = payload + payload_size
        if header_size < _ENTRY_HEADER.size or position > end:
            break  # other data that happens to hold the magic number
        if kind == _CUBIN_ENTRY:
            size = packed_size or payload_size
            return _toolkit_of_payload(read, offset=payload, size=size, flags=flags)
    return ""


def _toolkit_of_payload(read: Read, *, offset: int, size: int, flags: int) -> str:
    for prefix_size in _PREFIX_SIZES:
        cubin = _unpack(read(offset, min(size, prefix_size)), flags)
        if toolkit := _named_toolkit(cubin):
            return toolkit
        if prefix_size >= size:
            break
    return ""


def _named_toolkit(cubin: bytes) -> str:
    if not is_cubin(cubin):
        return ""
    version = _ELF_HEADER.unpack_from(cubin)[2]
    if version in _VERSIONS_THAT_NAME_A_TOOLKIT:
        return f"{version // 10}.{version % 10}"
    if note := _TOOL_NOTE.search(cubin):
        return note[1].decode()
    return ""


def _unpack(packed: bytes, flags: int) -> bytes:
    """As much of a cubin as the start of its payload gives."""
    if flags & _LZ4_FLAG:
        return _unpack_lz4(packed)
    if flags & _ZSTD_FLAG:
        try:
            return zstandard.ZstdDecompressor().stream_reader(packed).read(_PREFIX_SIZES[-1])
        except zstandard.ZstdError:
            return b""
    return packed


def _unpack_lz4(block: bytes) -> bytes:
    """Decodes an LZ4 block that may be cut short, which the lz4 package refuses."""
    output = bytearray()
    position = 0
    while position < len(block) and len(output) < _PREFIX_SIZES[-1]:
        token = block[position]
        literal_count, position = _lz4_length(block, position + 1, token >> 4)
        output += block[position : position + literal_count]
        position += literal_count
        distance = int.from_bytes(block[position : position + 2], "little")
        if position + 2 > len(block) or not 0 < distance <= len(output):
            break
        extra_count, position = _lz4_length(block, position + 2, token & 0xF)
        match_count = extra_count + 4
        start = len(output) - distance
        repeated = output[start : start + match_count]
        output += (repeated * (match_count // len(repeated) + 1))[:match_count]
    return bytes(output)


def _lz4_length(block: bytes, position: int, length: int) -> tuple[int, int]:
    """A length of 15 goes on in the next bytes. Gives the whole, and the position after it."""
    goes_on = length == 0xF
    while goes_on and position < len(block):
        length += block[position]
        goes_on = block[position] == 0xFF
        position += 1
    return length, position
