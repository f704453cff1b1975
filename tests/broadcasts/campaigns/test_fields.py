"""A field of a campaign or of a part is declared on its model. All that follows must know it.

A new field first fails `test_the_samples_use_every_field`, and then each test whose place lacks it.
The API's draft is checked with the same samples, in `api/test_drafts.py`.
"""

import re

import pytest
from django.db import transaction

from broadcasts.campaigns import campaigns, parts
from broadcasts.composing import versions
from broadcasts.models import Campaign, Part
from broadcasts.runtime.admin_urls import address
from broadcasts.team import descriptions
from broadcasts.team.actors import OPERATOR
from subscribers.errors import Refusal
from tests.harness.data import make_bot
from tests.harness.full_campaigns import MODELS, contents, fields_of, make_samples, rows_of

pytestmark = pytest.mark.any_database

FIELDS = {name: field for model in MODELS for name, field in fields_of(model).items()}
FOR_STAFF = {"Campaign.name", "Campaign.example_data"}
# No sample is a copy of a post. Without their positions, the samples' rows keep their order.
UNTRIED = {"Part.copy_of", "Part.position", "Attachment.position"}


@pytest.fixture
def samples(db, settings):
    settings.PUBLIC_URL = "https://telecast.example.org"
    return make_samples(make_bot(people=3, paid=True, updates="poll"))


def is_set(name, value):
    return value not in (FIELDS[name].get_default(), [], "", None)


def overlooked_by(read, samples):
    """The fields that can go back to their default while `read` of the campaign stays the same."""
    noticed = set()
    for sample in samples:
        before = read(sample)
        for row in rows_of(sample):
            for name, field in fields_of(type(row)).items():
                if name not in noticed and is_set(name, field.value_from_object(row)):
                    with transaction.atomic():
                        reset(row, field)
                        try:
                            if read(Campaign.objects.get(pk=sample.pk)) != before:
                                noticed.add(name)
                        except Refusal:
                            noticed.add(name)
                        transaction.set_rollback(True)
    return FIELDS.keys() - noticed - UNTRIED


def reset(row, field):
    if field.many_to_many:
        getattr(row, field.name).clear()
        return
    value = field.get_default()
    if field.choices and not field.has_default():
        value = next(key for key, _label in field.choices if key != field.value_from_object(row))
    type(row).objects.filter(pk=row.pk).update(**{field.name: value})


def test_the_samples_use_every_field(samples):
    used = {name for sample in samples for name, value in contents(sample) if is_set(name, value)}
    tables = {each.related_model for each in Part._meta.related_objects}

    assert FIELDS.keys() - used == {"Part.copy_of"} and tables <= set(MODELS)


def test_a_version_holds_all_that_is_not_only_for_staff(samples):
    assert overlooked_by(lambda campaign: versions.draft(campaign).digest, samples) == FOR_STAFF


def test_an_approver_is_shown_all_that_a_version_holds(samples):
    def shown(campaign):
        return descriptions.of_version(versions.draft(campaign))

    assert overlooked_by(shown, samples) == FOR_STAFF | {"Attachment.file", "Attachment.cover"}


def test_the_audit_log_has_a_line_for_every_field(samples):
    unseen = {"Campaign.example_data", "Attachment.file", "Attachment.cover"}  # known by digest

    assert overlooked_by(descriptions.of_campaign, samples) == unseen


def test_the_editor_has_a_box_for_every_field(samples, admin):
    page = admin.get(address(samples[0])).text
    boxes = {name.rpartition("-")[2] for name in re.findall(r' name="([\w-]+)"', page)}

    lacking = {name for name, field in FIELDS.items() if field.editable and field.name not in boxes}
    assert lacking == {"Part.arm"}  # the page's buttons set a part's place


def test_a_duplicate_and_a_new_arm_have_every_field(samples):
    for sample in samples:
        copy, _missing = campaigns.duplicate(sample, sample.bot, OPERATOR)
        assert contents(copy, but={"Campaign.name"}) == contents(sample, but={"Campaign.name"})

    poll, but = samples[1], {*fields_of(Campaign), "Part.arm"}
    before = contents(poll, but)
    parts.add_arm(poll.first_part, OPERATOR)
    assert contents(poll, but) == before * 2
