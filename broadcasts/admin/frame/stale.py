"""Keeps a page that was opened some time ago from undoing what has been stored since.

A form carries a fingerprint of each field as the page showed it. So when it is posted, we can tell
which fields its user changed, and which ones somebody else did. If somebody else changed any, the
form is shown again with both sets of changes, and nothing is saved until its user has seen that.
"""

import re
from dataclasses import dataclass, field
from hashlib import sha256
from weakref import WeakKeyDictionary

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from pydantic import BaseModel

from broadcasts.admin.frame import form_values
from broadcasts.admin.frame.form_values import Formset, Values
from broadcasts.team.changes import Change
from subscribers.errors import Refusal

FIELD = "seen"

# Where several options can be chosen it is the options themselves, so that each can be merged.
Fingerprint = str | Values


class _SeenRow(BaseModel):
    name: str = ""
    fields: dict[str, Fingerprint] = {}


class _Seen(BaseModel):
    fields: dict[str, Fingerprint]
    rows: dict[str, dict[str, _SeenRow]]  # by a formset's prefix, and then by a row's id


@dataclass
class Comparison:
    """What to bind the form to, and what its user has not seen yet."""

    marker: str  # for the page to carry
    data: QueryDict
    files: "MultiValueDict[str, UploadedFile]"
    taken_over: list[Change] = field(default_factory=list)  # from the page's value to the stored
    clashes: list[Change] = field(default_factory=list)  # from the stored value to the typed

    @property
    def is_stale(self) -> bool:
        return bool(self.taken_over or self.clashes)


_comparisons: WeakKeyDictionary[HttpRequest, Comparison] = WeakKeyDictionary()


def compare(request: HttpRequest, stored: forms.BaseForm) -> None:
    """Call it before binding a form that edits a row. `stored` is that form, unbound.

    A post without a marker, as from a script, is taken as it is.
    """
    found = Comparison(_marker(stored), request.POST.copy(), request.FILES.copy())
    _comparisons[request] = found
    try:
        seen = _Seen.model_validate_json(urlsafe_base64_decode(request.POST.get(FIELD, "")))
    except ValueError:
        return
    _merge_fields(stored, seen.fields, found)
    for formset in form_values.formsets(stored):
        _merge_rows(formset, seen.rows.get(str(formset.prefix), {}), found)


def comparison_of(request: HttpRequest) -> Comparison:
    return _comparisons.get(request) or Comparison("", request.POST, request.FILES)


def require_unchanged(request: HttpRequest, stored: forms.BaseForm) -> None:
    """Call it under the row's lock, with a form of the row as it is stored by now."""
    if FIELD in request.POST and _marker(stored) != comparison_of(request).marker:
        raise Refusal(_("It was changed at this very moment. Save again to see how."))


def _marker(stored: forms.BaseForm) -> str:
    rows = {
        str(formset.prefix): {
            str(row.instance.pk): _SeenRow(name=str(row.instance), fields=_fingerprints(row))
            for row in formset.initial_forms
        }
        for formset in form_values.formsets(stored)
    }
    seen = _Seen(fields=_fingerprints(stored), rows=rows)
    return urlsafe_base64_encode(seen.model_dump_json().encode())


def _merge_fields(
    stored: forms.BaseForm, seen: dict[str, Fingerprint], found: Comparison, row_name: str = ""
) -> None:
    for bound in form_values.comparable(stored):
        before = seen.get(_key(bound))
        now, typed = form_values.shown(bound), form_values.typed(bound, found.data)
        if before == _fingerprint(bound, now) or typed == now:
            continue
        if before is None:  # the page did not offer this field
            form_values.put(bound, found.data, now)
        elif isinstance(before, list):
            added, removed = set(typed) - set(before), set(before) - set(typed)
            form_values.put(bound, found.data, sorted((set(now) | added) - removed))
            found.taken_over.append(_change(bound, before, now, row_name))
        elif before == _fingerprint(bound, typed):
            form_values.put(bound, found.data, now)
            found.taken_over.append(_change(bound, typed, now, row_name))
        else:
            found.clashes.append(_change(bound, now, typed, row_name))


def _merge_rows(formset: Formset, seen: dict[str, _SeenRow], found: Comparison) -> None:
    kind = str(capfirst(formset.empty_form.instance._meta.verbose_name))
    stored = {str(row.instance.pk): row for row in formset.initial_forms}
    # Django expects every stored row first, and then the new ones, so the rows are numbered anew.
    new_prefixes, total = {}, len(stored)
    for prefix in _posted_prefixes(formset, found):
        pk = found.data.get(f"{prefix}-id", "")
        if pk in stored:
            new_prefixes[prefix] = str(stored[pk].prefix)
            continue
        if pk:
            gone = seen.get(pk, _SeenRow())
            if not _is_worth_keeping(formset, prefix, gone, found):
                found.taken_over.append(Change(kind, gone.name, ""))
                continue
            found.clashes.append(Change(kind, "", gone.name))
            found.data[f"{prefix}-id"] = ""
        new_prefixes[prefix] = formset.add_prefix(total)
        total += 1
    _renumber(found.data, formset, new_prefixes)
    _renumber(found.files, formset, new_prefixes)
    found.data[formset.add_prefix("INITIAL_FORMS")] = str(len(stored))
    found.data[formset.add_prefix("TOTAL_FORMS")] = str(total)

    for pk, row in stored.items():
        if row.prefix in new_prefixes.values():
            fields = seen.get(pk, _SeenRow()).fields
            _merge_fields(row, fields, found, f"{kind} “{row.instance}”")
        else:
            found.data[row.add_prefix("id")] = pk
            _merge_fields(row, {}, found)
            found.taken_over.append(Change(kind, "", str(row.instance)))


def _is_worth_keeping(formset: Formset, prefix: str, seen: _SeenRow, found: Comparison) -> bool:
    """A row that somebody deleted comes back if this user edited it. Its file could not."""
    row = formset.form(prefix=prefix, **formset.get_form_kwargs(None))
    if row.is_multipart() or found.data.get(f"{prefix}-DELETE"):
        return False
    return any(
        seen.fields.get(_key(bound)) != _fingerprint(bound, form_values.typed(bound, found.data))
        for bound in form_values.comparable(row)
    )


def _row_prefix(formset: Formset, name: str) -> str:
    found = re.match(rf"{re.escape(str(formset.prefix))}-[0-9]{{1,4}}(?=-)", name)
    return found[0] if found else ""


def _posted_prefixes(formset: Formset, found: Comparison) -> list[str]:
    prefixes = {_row_prefix(formset, name) for name in [*found.data, *found.files]} - {""}
    return sorted(prefixes, key=lambda prefix: int(prefix.rpartition("-")[2]))


def _renumber(posted: MultiValueDict, formset: Formset, new_prefixes: dict[str, str]) -> None:
    taken = {name: posted.pop(name) for name in list(posted) if _row_prefix(formset, name)}
    for name, given in taken.items():
        prefix = _row_prefix(formset, name)
        if prefix in new_prefixes:
            posted.setlist(new_prefixes[prefix] + name.removeprefix(prefix), given)


def _change(bound: forms.BoundField, old: Values, new: Values, row_name: str) -> Change:
    label = f"{row_name}: {bound.label}" if row_name else str(bound.label)
    return Change(label, form_values.in_words(bound, old), form_values.in_words(bound, new))


def _key(bound: forms.BoundField) -> str:
    """A row's prefix changes with its place, but that of a part tells it from the others."""
    is_in_row = re.search(r"-[0-9]+$", bound.form.prefix or "")
    return bound.name if is_in_row else bound.html_name


def _fingerprints(form: forms.BaseForm) -> dict[str, Fingerprint]:
    return {
        _key(bound): _fingerprint(bound, form_values.shown(bound))
        for bound in form_values.comparable(form)
    }


def _fingerprint(bound: forms.BoundField, given: Values) -> Fingerprint:
    if form_values.takes_several(bound):
        return given
    return sha256("".join(given).encode()).hexdigest()[:12]
