"""The most that one document may be or take."""

MAX_DOCUMENT_BYTES = 50 * 2**20
# Of the XML in an office file. Its pictures are never unpacked.
MAX_UNPACKED_BYTES = 100 * 2**20
MAX_PAGES = 3000
MAX_CHARS = 10_000_000
MAX_PASSAGES = 50_000
MAX_SECONDS = 120
MAX_MEMORY_BYTES = 768 * 2**20
