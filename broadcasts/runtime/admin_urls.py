from functools import lru_cache
from typing import Any

from django.db.models import Model
from django.urls import get_script_prefix, reverse
from django.utils.http import urlencode


def address(subject: Model | type[Model], name: str = "", **query: Any) -> str:
    """An admin page of an object or a model: by default the object's own, or the model's list."""
    is_object = isinstance(subject, Model)
    name = name or ("change" if is_object else "changelist")
    route = f"admin:{subject._meta.app_label}_{subject._meta.model_name}_{name}"
    path = _path(get_script_prefix(), route, *([subject.pk] if is_object else []))
    return f"{path}?{urlencode(query, doseq=True)}" if query else path


@lru_cache(maxsize=1000)
def _path(prefix: str, route: str, *ids: object) -> str:
    """Every page asks for the sidebar's addresses. They differ only by the server's prefix."""
    return reverse(route, args=ids)
