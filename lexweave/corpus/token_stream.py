"""The whole corpus as one sequence of word ids on disk, whichever files it came from."""

from typing import NamedTuple

import numpy as np

from lexweave.engine.storage import Spill

#: The sign bit of a token marks the first word of a line; the other bits are its word id.
STARTS_LINE = np.int32(-(2**31))
WORD_BITS = 2**31 - 1


class TokenStream(NamedTuple):
    #: The int32 tokens that each shard wrote.
    parts: list[Spill]
    #: int64 (part_count + 1,): the offset of each part in the sequence, then the token count.
    starts: np.ndarray
    #: bool (part_count,): whether a line ends just before the part, which its writer cannot know.
    follows_break: np.ndarray

    @property
    def token_count(self) -> int:
        return int(self.starts[-1])

    def read(self, start: int, stop: int) -> np.ndarray:
        """Return the tokens [start, stop) as int32 (stop - start,)."""
        chunks = []
        while start < stop:
            part_index = int(np.searchsorted(self.starts, start, "right")) - 1
            part_start = int(self.starts[part_index])
            chunk_stop = min(stop, int(self.starts[part_index + 1]))
            tokens = self.parts[part_index].read(start - part_start, chunk_stop - part_start)
            if start == part_start and self.follows_break[part_index]:
                tokens[0] |= STARTS_LINE
            chunks.append(tokens)
            start = chunk_stop
        return chunks[0] if len(chunks) == 1 else np.concatenate([np.empty(0, np.int32), *chunks])
