"""Windows that slide over one text count its tokens several times, and are no documents."""

from collections.abc import Sequence

TRIED = 40
BYTES_SHARED = 48  # Shorter stretches of bytes recur by chance in a large corpus.


def are_windows(rows: Sequence[bytes], shared: int, token: int = 1) -> bool:
    """Tell whether most rows' last ``shared`` tokens recur before the end of another row.

    A token takes ``token`` bytes.
    """
    distinct, size = [*dict.fromkeys(rows)], shared * token
    others = (b"\xff" * token).join(row[:-token] for row in distinct)
    tried = distinct[:: 1 + len(distinct) // TRIED]
    found = [row[-size:] in others for row in tried if len(row) > size > 0]
    return 2 * sum(found) > len(found) > 0
