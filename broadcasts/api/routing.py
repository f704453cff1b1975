from collections.abc import Callable
from typing import Any

import ninja


class Router(ninja.Router):
    """Generated clients name their methods by `operationId`. It is made of `section` and the
    function's name, so that it stays the same when a route moves to another module."""

    def __init__(self, section: str, tags: list[str]) -> None:
        super().__init__(tags=tags)
        self._section = section

    def add_api_operation(
        self, path: str, methods: list[str], view_func: Callable[..., object], **options: Any
    ) -> None:
        name = f"broadcasts_api_{self._section}_{view_func.__name__}"
        options["operation_id"] = options.get("operation_id") or name
        super().add_api_operation(path, methods, view_func, **options)
