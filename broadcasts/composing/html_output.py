"""Collects normalised HTML, and knows how it ends without reading it again."""

import re

_BRACKET = re.compile("([<>])")


class Output:
    def __init__(self) -> None:
        self.length = 0
        self._parts: list[str] = []
        self._spaces: list[str] = []  # held back, because a line break would drop them
        # Both leave tags out: whether there is any text, and how many line breaks end it.
        self._has_text = False
        self._breaks = 0
        self._before_tag: tuple[bool, int] | None = None

    def __str__(self) -> str:
        return "".join(self._parts).strip(" \n\t")

    def ends_with_break(self) -> bool:
        return bool(self._parts) and not self._spaces and self._parts[-1].endswith("\n")

    def add(self, piece: str) -> None:
        self.length += len(piece)
        body = piece.rstrip(" \t")
        spaces = piece[len(body) :]
        if body:
            self._parts.append("".join(self._spaces) + body)
            self._spaces.clear()
            for part in _BRACKET.split(self._parts[-1]):
                self._note(part)
        if spaces:
            self._spaces.append(spaces)

    def end_with_breaks(self, count: int) -> None:
        """Nothing stands before the first text."""
        if self._has_text:
            self._spaces.clear()
            self.add("\n" * (count - self._breaks))

    def _note(self, part: str) -> None:
        if part == ">" and self._before_tag:
            self._has_text, self._breaks = self._before_tag
            self._before_tag = None
            return
        if part == "<" and not self._before_tag:
            self._before_tag = self._has_text, self._breaks
        if line := part.rstrip("\n"):
            self._has_text = self._has_text or bool(line.strip(" \n\t"))
            self._breaks = 0
        self._breaks += len(part) - len(line)
