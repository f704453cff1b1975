"""Reads a stored campaign as a draft. It may have faults, so nothing here is validated."""

from itertools import zip_longest

from broadcasts.api import draft_channels
from broadcasts.api.draft_shapes import (
    AbTestIn,
    ArmIn,
    ButtonIn,
    Draft,
    FileIn,
    GoalIn,
    OptionIn,
    PartIn,
    PollIn,
)
from broadcasts.botapi.json_types import Json
from broadcasts.composing import posts
from broadcasts.models import Attachment, Button, Campaign

# Those that a draft and a campaign hold under the same name and in the same form.
PLAIN_FIELDS = {f.name for f in Campaign._meta.fields} & set(Draft.model_fields) - {"selection"}


def read(campaign: Campaign) -> Json:
    first, *arms = map(_arm, posts.stored(campaign))
    fields = dict(first) | {name: getattr(campaign, name) for name in PLAIN_FIELDS}
    for name in Campaign.TAGS_AND_SEGMENTS:
        fields[name] = [row.name for row in getattr(campaign, name).all()]
    test = AbTestIn.model_construct(
        share=campaign.test_share, hours=campaign.test_hours, by=_measure(campaign)
    )
    return Draft.model_construct(
        **fields,
        channels=draft_channels.read(campaign),
        selection=bool(campaign.selection),
        arms=arms,
        test=test if arms else None,
        goal=GoalIn.model_construct(event=campaign.goal_event, days=campaign.goal_days),
    ).model_dump(mode="json")


def message(written: posts.Written) -> PartIn:
    options = [button for button in written.buttons if button.kind == Button.Kind.OPTION]
    poll = PollIn.model_construct(options=_options(options), multiple=written.part.multiple_answers)
    if any(option.correct for option in options):
        explained = {language: text for language, text in written.explanations.items() if text}
        poll.explanation, poll.explanation_translations = explained.pop("", ""), explained
    return PartIn.model_construct(
        text=written.part.text,
        article=written.part.article,
        translations={each.language: each.text for each in written.translations},
        buttons=[_button(each) for each in written.buttons if each.kind != Button.Kind.OPTION],
        poll=poll if options else None,
        files=list(map(file, written.attachments)),
        caption_above=written.part.caption_above,
    )


def file(row: Attachment) -> FileIn:
    return FileIn.model_construct(
        file_name=row.file_name,
        kind=row.kind,
        sha256=row.sha256,
        spoiler=row.spoiler,
        cover=row.cover_sha256 or None,
    )


def _arm(post: list[posts.Written]) -> ArmIn:
    first, *rest = map(message, post)
    return ArmIn.model_construct(**dict(first), parts=rest)


def _measure(campaign: Campaign) -> Campaign.Measure | None:
    return Campaign.Measure(campaign.test_by) if campaign.test_by else None


def _button(row: Button) -> ButtonIn:
    return ButtonIn.model_construct(
        label=row.label,
        value=row.value,
        kind=Button.Kind(row.kind),
        row=row.row,
        language=row.language or None,
        style=Button.Style(row.style) if row.style else None,
        tag=row.tag or None,
    )


def _options(rows: list[Button]) -> list[OptionIn]:
    """A translation with too many options gives options without a label, so that none is lost."""
    by_language: dict[str, list[Button]] = {"": []}
    for row in rows:
        by_language.setdefault(row.language, []).append(row)
    options = []
    for main, *translated in zip_longest(*by_language.values(), fillvalue=Button()):
        labels = {row.language: row.label for row in translated if row.language}
        options.append(
            OptionIn.model_construct(
                label=main.label,
                value=main.value,
                tag=main.tag or None,
                translations=labels,
                correct=main.correct,
            )
        )
    return options
