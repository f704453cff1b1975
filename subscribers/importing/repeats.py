"""Merges the rows of an id that is in several batches, so that each person is compared once."""

import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress

from subscribers.errors import Refusal
from subscribers.importing import cells
from subscribers.importing.batch import Batch, Record


class Repeats:
    """Rows are named by their position among the file's rows, from 1."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._last_rows: dict[int, int] = {}  # by chat id, for those that repeat

    def survey(self, id_cells: Sequence[str], rows_before: int) -> None:
        with suppress(ValueError):  # most lists have plain ids, each once
            ids = set(map(int, id_cells))
            if len(ids) == len(id_cells) and ids.isdisjoint(self._seen):
                self._seen |= ids
                return
        for position, cell in enumerate(id_cells, rows_before + 1):
            try:
                chat_id = cells.chat_id(cell)
            except Refusal:
                continue
            if chat_id in self._seen:
                self._last_rows[chat_id] = position
            self._seen.add(chat_id)

    def end_survey(self) -> None:
        self._seen.clear()

    def merged(self, batches: Iterable[Batch]) -> Iterable[Batch]:
        """Each record comes in the batch that has the last row of its id."""
        # By the position of that row. Pickled, since half of a million may be held at once.
        held: dict[int, bytes] = {}
        for batch in batches:
            for chat_id in self._last_rows.keys() & batch.records.keys():
                last_row = self._last_rows[chat_id]
                if last_row in held:
                    earlier: Record = pickle.loads(held.pop(last_row))[1]
                    earlier.absorb(batch.records[chat_id])
                    batch.records[chat_id] = earlier
                    batch.counts["repeated"] += 1
                if last_row > batch.rows_read:
                    held[last_row] = pickle.dumps((chat_id, batch.records.pop(chat_id)))
            # Those whose last row was rejected or skipped.
            for position in range(batch.rows_before + 1, batch.rows_read + 1):
                if position in held:
                    chat_id, record = pickle.loads(held.pop(position))
                    batch.records[chat_id] = record
            yield batch
