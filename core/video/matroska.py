"""The little of Matroska's structure that tells whether a file is whole. FFmpeg reads past what is wrong with it."""

import zlib
from typing import BinaryIO, NamedTuple

LONGEST_HEADER = 12
"""An element's id takes up to 4 bytes, and its size up to 8."""
_CLUSTER_ID = bytes.fromhex("1F43B675")
_CHECKSUM_HEADER = bytes.fromhex("BF84")
_CHECKSUM_SIZE = 6
_CLUSTER_REACHES = 64, 1_000_000
"""A cluster's first picture follows its header at once, or else after some sound."""
_CHUNK_BYTES = 1_000_000


class Element(NamedTuple):
    id: int
    header_size: int
    content_size: int | None
    """None if the element was left open, as by a writer that cannot go back or that never finished."""


def parse_element(header: bytes) -> Element | None:
    """The element that starts with these bytes, or None if they start none."""
    id_size = _number_size(header)
    size_size = _number_size(header[id_size:])
    header_size = id_size + size_size
    if id_size > 4 or size_size > 8 or header_size > len(header):
        return None
    all_ones = (1 << 7 * size_size) - 1
    size = int.from_bytes(header[id_size:header_size]) & all_ones
    return Element(int.from_bytes(header[:id_size]), header_size, None if size == all_ones else size)


class ClusterChecksums:
    """FFmpeg writes a CRC-32 into each cluster of frames, and does not check it when reading."""

    def __init__(self, file: BinaryIO, are_expected: bool | None = None) -> None:
        """Unless it is known whether the file has checksums, the first cluster that is asked about decides."""
        self._file = file
        self._are_expected = are_expected
        self._cluster = range(0)
        self._is_cluster_intact = True

    def is_intact(self, position: int) -> bool:
        """Whether the cluster that holds this byte is as it was written, as far as can be told."""
        if self._are_expected is False:
            return True
        if position not in self._cluster:
            cluster = self._cluster_around(position)
            if self._are_expected is None:
                self._are_expected = cluster is not None
            if cluster is None:
                return not self._are_expected
            self._cluster = cluster
            self._is_cluster_intact = self._matches(cluster)
        return self._is_cluster_intact

    def _cluster_around(self, position: int) -> range | None:
        """The place of the cluster's content, if that begins with a checksum."""
        for reach in _CLUSTER_REACHES:
            start = max(position - reach, 0)
            self._file.seek(start)
            before = self._file.read(position - start)
            found = before.rfind(_CLUSTER_ID)
            element = parse_element(before[found : found + LONGEST_HEADER]) if found >= 0 else None
            if element and element.content_size and before.startswith(_CHECKSUM_HEADER, found + element.header_size):
                content_at = start + found + element.header_size
                cluster = range(content_at, content_at + element.content_size)
                return cluster if position in cluster else None
        return None

    def _matches(self, cluster: range) -> bool:
        """A cluster in which the file was cut cannot be checked, and FFmpeg gives only its whole frames."""
        self._file.seek(cluster.start)
        stated = int.from_bytes(self._file.read(_CHECKSUM_SIZE)[len(_CHECKSUM_HEADER) :], "little")
        checksum = 0
        for start in cluster[_CHECKSUM_SIZE::_CHUNK_BYTES]:
            count = min(cluster.stop - start, _CHUNK_BYTES)
            chunk = self._file.read(count)
            if len(chunk) < count:
                return True
            checksum = zlib.crc32(chunk, checksum)
        return checksum == stated


def _number_size(data: bytes) -> int:
    """A number is one byte longer than the count of zero bits that it starts with."""
    return 9 - data[0].bit_length() if data else 9
