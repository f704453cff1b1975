"""The editor's test, and its live preview and counts, made from a form that may be unfinished."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, JsonResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from broadcasts.admin import post_tabs, previews
from broadcasts.admin.forms.campaigns import CampaignForm
from broadcasts.admin.forms.messages import MessageForm
from broadcasts.admin.forms.parts import PartForm
from broadcasts.admin.frame.pages import Response, actor_of, user_of
from broadcasts.admin.when_section import When
from broadcasts.bot import staff_chats
from broadcasts.botapi import limits
from broadcasts.botapi.json_types import Json
from broadcasts.composing import (
    channel_notes,
    data,
    draft_messages,
    examples,
    markup,
    personalisation,
    posts,
    readers,
    versions,
)
from broadcasts.composing.articles import ordinary
from broadcasts.composing.message import Message, variant_among
from broadcasts.composing.texts import TextChecker, normalise
from broadcasts.models import Campaign, RecipientList, Translation
from broadcasts.reporting import channels
from broadcasts.sending import single_posts
from broadcasts.team import audience_wording
from subscribers import languages, selection
from subscribers.errors import Refusal
from subscribers.models import Subscriber

_MOST_SUGGESTED = 5  # languages


@dataclass
class View:
    """Whose message is shown. `note` says why it is not that of the person who was asked for."""

    reader: Subscriber | None
    variant: str
    note: str = ""
    data: Json | None = None  # of a row of the campaign's list

    @property
    def person(self) -> Subscriber:
        return self.reader or Subscriber(chat_id=0, language=self.variant)


def preview(request: HttpRequest, campaign: Campaign) -> Response:
    part = post_tabs.shown_part(request, campaign)
    form = CampaignForm(request.POST, instance=campaign, actor=actor_of(request), part=part)
    form.is_valid()
    if "count" in request.GET:
        everyone = _("All subscribers") if form.offers_channels else _("Everyone")
        words = audience_wording.brief(form.audience(), everyone, campaign.bot_id)
        return count(request, form, words)
    settings = {"when": When(request, campaign), "bot": campaign.bot, "options": form.options_set()}
    return render(request, "telecast/parts/live_preview.html", describe(request, form) | settings)


def describe(request: HttpRequest, form: MessageForm) -> dict[str, object]:
    """What parts/live_preview.html needs, from a form that has been validated."""
    view, shown, message = View(None, ""), None, None
    notes: list[str] = []
    example, shape, hint = form.campaign.example_data, "", ""
    try:
        view = _view(request, form.campaign, _variants(form), form.recipients())
        message = form.compose(check_length=False)
        notes = channel_notes.about(message, form.recipients())
        example = form.example_for(message) if view.data is None else view.data
        post = message.arm(form.place.arm)
        shown = previews.with_example(post, form.campaign, view.reader, view.variant, example)
        edited = shown.post[form.place.part]
        edited.is_edited = True
        tried = examples.tried_feed(form.data)
        if "example_data" in form.fields and examples.real(message, form.campaign, tried):
            shape, hint = "{}", examples.what_is_lacking(message, view.variant, example)
            if lacking := view.data is not None and data.missing(message, view.variant, example):
                words = _(
                    "This row has no value for %s, so it is not sent. A default would fill it."
                )
                hint = words % data.listed(lacking)
        elif "example_data" in form.fields:
            shape = json.dumps(examples.shape_of(data.names(message)))
            hint = str(form.errors.get("example_data", [""])[0])
            hint = hint or examples.what_to_add(message, view.variant, example)
        # The page shows the problem by its buttons, where it stays in view.
        problem, edited.problem = edited.problem, ""
        if "attachments" in form.part.formsets:
            for each in shown.post:
                each.files = []  # the browser shows them: it has not uploaded the new ones yet
        if any(typed.text for typed in form.part.texts()):
            form.compose()
        else:
            problem = ""  # it is no fault not to have begun
    except Refusal as refusal:
        problem = str(refusal)
    lengths, too_long, for_article = [], [], []
    for place, part in form.placed.items():
        own = message.by_place[place].kind if message else None
        own = own or draft_messages.kind_of(part.instance, part.attachments())
        for name, length in _lengths(part, view.person, example):
            lengths.append((name, length, own.length_limit))
            if length > own.length_limit and own.can_be_split:
                too_long.append(part.instance)
                for_article += [part] if length > limits.TEXT_LENGTH else []
        for_article += [part] if _has_article_markup(part) else []
    return {
        "to_split": too_long[0] if too_long and isinstance(form, CampaignForm) else None,
        "for_article": for_article[0] if for_article else None,
        "preview": shown,
        "view": view,
        "problem": problem,
        "lengths": lengths,
        "shape": shape,
        "hint": hint,
        "channel_notes": notes,
    }


def count(request: HttpRequest, form: MessageForm, audience: str = "") -> Response:
    """Apart from the preview, since it reads the whole audience, and typing does not change it."""
    try:
        recipients = form.counted()
        of_variants = cache(lambda *variants: readers.counts(variants, recipients))
        counts = of_variants(*_variants(form))
        of_parts = {part: of_variants(*part.variants()) for part in form.part_forms}
    except Refusal as problem:
        return render(request, "telecast/parts/live_counts.html", {"problem": problem})
    untranslated = [each for each in counts[""].most_common() if languages.is_known(each[0])]
    context = {
        "audience": audience,
        "control": request.POST.get("control", "").lstrip("0"),  # also before there is a goal
        "first": [
            each
            for name in ("first_tags", "first_segments")
            for each in form.cleaned_data.get(name, ())
        ],
        "total": sum(people.total() for people in counts.values()),
        "members": channels.members_of(recipients),
        "reach": [
            (typed.name, own[typed.language].total())
            for part, own in of_parts.items()
            for typed in part.texts()
            if typed.language is not None and len(counts) > 1
        ],
        "spoken": [
            (code, languages.name(code), people) for code, people in untranslated[:_MOST_SUGGESTED]
        ],
    }
    return render(request, "telecast/parts/live_counts.html", context)


def tidy(request: HttpRequest) -> Response:
    """Normalises HTML that was typed by hand, since the editor can read only that form.

    With `ordinary`, it turns an article's text into that of an ordinary post.
    """
    text, given = request.POST.get("text", ""), request.POST
    try:
        text = (
            ordinary.text_of(text) if "ordinary" in given else normalise(text, "article" in given)
        )
        return JsonResponse({"text": text})
    except Refusal as problem:
        return JsonResponse({"problem": str(problem)})


def send_test(request: HttpRequest, campaign: Campaign) -> None:
    if not (chat_id := own_chat(request, campaign)):
        messages.info(request, _("A test goes to your own chat with the bot: link it first."))
        return
    try:
        place = posts.place_of(posts.stored(campaign), post_tabs.shown_part(request, campaign))
        message = Message.of(versions.draft(campaign)).arm(place.arm)
        variant = message.variant_for(request.POST.get("variant", ""))
        view = chosen_view(request, campaign)
        reader = view.reader or Subscriber(chat_id=chat_id, language=variant)
        tried = examples.tried_feed(request.POST)
        example = examples.of(message, campaign, tried) if view.data is None else view.data
        language = message.variant_for(reader.language)
        lacking = examples.what_to_add(message, language, example)
        if lacking and not examples.real(message, campaign, tried):
            raise Refusal(lacking)
        single_posts.send(campaign.bot, message, chat_id, reader, example)
        messages.success(request, _("Telegram accepted the test. Look at your chat."))
    except single_posts.MayHaveArrived as problem:
        messages.warning(request, str(problem))
    except Refusal as problem:
        messages.error(request, _("The test was not sent. %s") % problem)


def own_chat(request: HttpRequest, campaign: Campaign) -> int | None:
    user = user_of(request)
    return staff_chats.chat_of(user, campaign.bot)


def chosen_view(request: HttpRequest, campaign: Campaign) -> View:
    """What the preview showed, now that the campaign is stored."""
    codes = Translation.objects.filter(part__campaign=campaign).values_list("language", flat=True)
    variants = ["", *map(languages.code, codes)]
    recipients = selection.recipients(campaign.bot_id, versions.audience_of(campaign))
    return _view(request, campaign, variants, recipients)


def _view(
    request: HttpRequest,
    campaign: Campaign,
    variants: Collection[str],
    recipients: QuerySet[Subscriber],
) -> View:
    """A person who is asked for decides the language. Otherwise the language finds a person."""
    variant = variant_among(variants, request.POST.get("variant", ""))
    if (listed := campaign.recipient_list) and request.user.has_perm(listed.READ_ROWS):
        return _view_of_row(request, listed, variants, variant)
    if not request.user.has_perm("subscribers.view_subscriber"):
        return View(None, variant)
    if not (typed := request.POST.get("reader", "").strip()):
        return View(readers.of(variant, variants, recipients).order_by("pk").first(), variant)
    matches = selection.search(typed)
    if reader := recipients.filter(matches).order_by("pk").first():
        return View(reader, variant_among(variants, reader.language))
    if outsider := campaign.bot.subscribers.filter(matches).order_by("pk").first():
        return View(None, variant, _("%s is not among the recipients.") % outsider)
    return View(None, variant, _("No subscriber has that name, username or id."))


def _view_of_row(
    request: HttpRequest, listed: RecipientList, variants: Collection[str], variant: str
) -> View:
    """The row of the person who is asked for, or else the one to which staff have stepped."""
    rows = listed.rows.select_related("subscriber").order_by("line")
    may_see = request.user.has_perm("subscribers.view_subscriber")
    if typed := may_see and request.POST.get("reader", "").strip():
        row = rows.filter(selection.search(typed, "subscriber__")).first()
    else:
        asked = request.POST.get("list_row", "")[:9]
        row = rows[max(1, int(asked) if asked.isdecimal() else 1) - 1 :].first()
    if not row:
        return View(None, variant, _("The list has no such row."))
    reader = row.subscriber if may_see else None
    if reader and (typed or request.POST.get("is_stepping")):
        variant = variant_among(variants, reader.language)
    return View(reader, variant, data=dict(row.data))


def _variants(form: MessageForm) -> list[str]:
    return list(dict.fromkeys(code for part in form.part_forms for code in part.variants()))


def _has_article_markup(part: PartForm) -> bool:
    def is_valid(text: str, article: bool) -> bool:
        try:
            normalise(text, article)
        except Refusal:
            return False
        return True

    texts = [] if part.is_article or part.size_problem else [each.text for each in part.texts()]
    return any(not is_valid(text, False) and is_valid(text, True) for text in texts)


def _lengths(part: PartForm, person: Subscriber, example: Json) -> Iterator[tuple[str, int]]:
    """The texts' lengths, by each editor's field name. A text with a fault has none."""
    if part.size_problem:
        return
    bot = part.instance.campaign.bot
    checker, values = TextChecker(bot), personalisation.values_of(person, bot, example)
    for typed in part.texts():
        try:
            text = personalisation.render(
                checker.checked(typed.text, None, part.is_article), values
            )
        except Refusal:
            continue
        yield typed.name, len(markup.plain_text(text))
