"""What the features add to the core's pages."""

from collections.abc import Callable, Iterator

from django.db.models import Model

from broadcasts import registry
from broadcasts.admin.frame.pages import Response, Tool


def cards(subject: Model | None, *slots: registry.Slot) -> dict[str, object]:
    """A page's context: under each slot's name the templates to include, and what those need."""
    context: dict[str, object] = {}
    for slot in slots:
        found = [card for card in registry.added().cards if card.slot == slot]
        context[slot] = [f"telecast/{card.template}.html" for card in found]
        for card in found:
            context |= card.context(subject) if card.context else {}
    return context


def tools(row: Model) -> Iterator[Tool]:
    for model, tools_of in registry.added().tools:
        if isinstance(row, model):
            yield from tools_of(row)


def views(model: type[Model]) -> list[Callable[..., Response]]:
    return [view for each, views in registry.added().views if each is model for view in views]
