"""Reading users' files and writing results."""

from vo_agn.formats.reading import MAX_FILE_BYTES, iter_input, read, read_input
from vo_agn.formats.writing import check_output, write, write_chunks, write_stream

__all__ = [
    "MAX_FILE_BYTES",
    "check_output",
    "iter_input",
    "read",
    "read_input",
    "write",
    "write_chunks",
    "write_stream",
]
