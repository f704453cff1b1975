"""The kinds of step. Each class is all that Telecast knows of its kind."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from django.utils.dates import WEEKDAYS
from pydantic import BaseModel, Field

from broadcasts.botapi.json_types import Json
from broadcasts.composing.answer_keyboards import Asking
from broadcasts.composing.message import Message
from broadcasts.features.automations import forms, waits
from broadcasts.models import Campaign, Enrolment, Step, Version
from subscribers import attributes, phrases, tagging, tags
from subscribers.errors import Refusal
from subscribers.labels import Label
from subscribers.models import Bot
from subscribers.phrases import gettext as _
from subscribers.phrases import gettext_lazy
from subscribers.schema_types import Id, TagName

if TYPE_CHECKING:
    from broadcasts.features.automations.step_batches import Batch

Hour = Annotated[int, Field(ge=0, le=23)]


class StepKind:
    name: ClassVar[Step.Kind]
    button: ClassVar[Label]  # which adds one
    form: ClassVar[type[forms.StepForm]]
    settings: ClassVar[tuple[str, ...]] = ()  # the fields of a stored step that may be edited
    sends: ClassVar[bool] = False  # its campaign's published version
    delays: ClassVar[bool] = False  # people stay at it until `waits.end`
    writes_message: ClassVar[bool] = False  # its page adds it with an empty campaign of its own

    class Schema(BaseModel):
        """A step's fields in a request. The first one names the kind in errors."""

    def check(self, step: Step) -> None:
        """Refuses settings that cannot work."""

    def check_version(self, step: Step, version: Version) -> None:
        """Refuses a message that it could not send."""

    def prepare(self, step: Step, bot: Bot) -> None:
        """Makes what it needs, when it is stored."""

    def summary(self, step: Step) -> str:
        raise NotImplementedError

    def as_json(self, step: Step) -> Json:
        raise NotImplementedError

    def from_json(self, given: Any, bot: Bot) -> Step | None:
        """`given` has the fields of `Schema`. None unless they ask for this kind."""
        raise NotImplementedError

    def take(self, step: Step, batch: "Batch", ready: list[Enrolment]) -> None:
        """Acts on those who are due, and has the batch send to them or advance them."""
        raise NotImplementedError

    def try_out(self, step: Step, send: Callable[[Campaign], None]) -> str:
        """Takes the step in a trial. Returns what happened."""
        return _("left out of a trial")


class Wait(StepKind):
    name, button, form = Step.Kind.WAIT, gettext_lazy("Wait"), forms.WaitForm
    settings = ("seconds", "until_hour", "weekdays")
    delays = True

    class Schema(BaseModel):
        wait_seconds: int = Field(0, ge=0, le=waits.MOST_SECONDS)
        until_hour: Hour | None = None
        weekdays: list[Annotated[int, Field(ge=0, le=6)]] = Field(
            [], max_length=7, description="0 is Monday"
        )

    def check(self, step: Step) -> None:
        if self._is_empty(step) or step.seconds > waits.MOST_SECONDS:
            raise Refusal(_("A wait needs a length of up to five years, an hour or a weekday."))

    def summary(self, step: Step) -> str:
        parts = [_("Wait %s") % waits.in_words(step.seconds) if step.seconds else _("Wait")]
        if step.until_hour is not None:
            parts.append(_("until %02d:00 their time") % step.until_hour)
        if step.weekdays:
            parts.append(_("on %s") % phrases.join(" / ", [WEEKDAYS[day] for day in step.weekdays]))
        return phrases.join(" ", parts)

    def as_json(self, step: Step) -> Json:
        hours = {"until_hour": step.until_hour, "weekdays": step.weekdays}
        return {"wait_seconds": step.seconds, **hours}

    def from_json(self, given: Schema, bot: Bot) -> Step | None:
        step = Step(kind=self.name, seconds=given.wait_seconds, until_hour=given.until_hour)
        step.weekdays = sorted(set(given.weekdays))
        return None if self._is_empty(step) else step

    def try_out(self, step: Step, send: Callable[[Campaign], None]) -> str:
        return _("cut short")

    def _is_empty(self, step: Step) -> bool:
        return not step.seconds and step.until_hour is None and not step.weekdays


class _TagStep(StepKind):
    form = forms.TagStepForm

    def as_json(self, step: Step) -> Json:
        return {self.name.value: str(step.tag)}

    def from_json(self, given: BaseModel, bot: Bot) -> Step | None:
        if not (name := getattr(given, self.name)):
            return None
        return Step(kind=self.name, tag=tags.ensure(bot, [name])[name.lower()])

    def _pairs(self, step: Step, ready: list[Enrolment]) -> list[tagging.Pair]:
        return [(enrolment.subscriber_id, step.tag_id) for enrolment in ready if step.tag_id]


class AddTag(_TagStep):
    name, button = Step.Kind.ADD_TAG, Step.Kind.ADD_TAG.label

    class Schema(BaseModel):
        add_tag: TagName | None = None

    def summary(self, step: Step) -> str:
        return _("Add the tag “%s”") % (step.tag or "–")

    def take(self, step: Step, batch: "Batch", ready: list[Enrolment]) -> None:
        batch.advance(ready)  # first, because a tag can end these very enrolments
        origin = tagging.Origin.OWN if batch.is_prompt else tagging.Origin.OTHER
        tagging.change(add=self._pairs(step, ready), origin=origin)


class RemoveTag(_TagStep):
    name, button = Step.Kind.REMOVE_TAG, Step.Kind.REMOVE_TAG.label

    class Schema(BaseModel):
        remove_tag: TagName | None = None

    def summary(self, step: Step) -> str:
        return _("Remove the tag “%s”") % (step.tag or "–")

    def take(self, step: Step, batch: "Batch", ready: list[Enrolment]) -> None:
        batch.advance(ready)
        tagging.change(remove=self._pairs(step, ready))


class Send(StepKind):
    name, button = Step.Kind.SEND, gettext_lazy("An existing campaign")
    form = forms.CampaignStepForm
    sends = True

    class Schema(BaseModel):
        send: Id | None = Field(None, description="A campaign's id")

    def summary(self, step: Step) -> str:
        return _("Send “%s”") % (step.campaign or "–")

    def as_json(self, step: Step) -> Json:
        return {"send": step.campaign_id}

    def from_json(self, given: Schema, bot: Bot) -> Step | None:
        return Step(kind=self.name, campaign=_campaign(bot, given.send)) if given.send else None

    def take(self, step: Step, batch: "Batch", ready: list[Enrolment]) -> None:
        batch.send(ready)

    def try_out(self, step: Step, send: Callable[[Campaign], None]) -> str:
        if not step.campaign:
            return super().try_out(step, send)
        send(step.campaign)
        return _("sent")


class Ask(StepKind):
    name, button, form = Step.Kind.ASK, Step.Kind.ASK.label, forms.AskForm
    settings = ("expect", "store", "seconds")
    sends = writes_message = True

    class Schema(BaseModel):
        ask: Id | None = Field(None, description="The id of the campaign that is the question")
        expect: Step.Expect | None = None
        store: str = Field(
            "",
            max_length=attributes.NAME_LENGTH,
            description="An attribute, which is made if need be, `first_name` or `last_name`",
        )
        timeout_seconds: int = Field(
            waits.FOR_AN_ANSWER, ge=1, le=waits.MOST_SECONDS, description="Then they go on"
        )

    def check(self, step: Step) -> None:
        if not 0 < step.seconds <= waits.MOST_SECONDS:
            raise Refusal(_("The time for an answer can be from a second to five years."))
        if step.store in Step.NAMES and step.expect != Step.Expect.TEXT:
            raise Refusal(_("Only text can be stored as a name."))

    def check_version(self, step: Step, version: Version) -> None:
        if not step.automation.bot.receives_updates:
            raise Refusal(_("Asking needs the bot's updates on, or the relay."))
        asking = Asking(step.pk, step.expect)
        if asking.wants_phone and asking.part_in(Message.of(version).posts[0]) is None:
            raise Refusal(
                _(
                    "Telegram's button for a phone number needs a message that is no album, and "
                    "has no other buttons, not even the one to unsubscribe."
                )
            )

    def prepare(self, step: Step, bot: Bot) -> None:
        if step.store not in Step.NAMES:
            attributes.register(bot, [step.store])
            if step.expect != Step.Expect.PHONE:
                bot.attributes.filter(name=step.store).update(has_typed_answers=True)

    def summary(self, step: Step) -> str:
        words = _("Ask “%(question)s”, store the answer in “%(store)s”, and wait up to %(time)s")
        time = waits.in_words(step.seconds)
        said = words % {"question": step.campaign or "–", "store": step.store, "time": time}
        return phrases.fill("%s (%s)", said, Step.Expect(step.expect).label)

    def as_json(self, step: Step) -> Json:
        answer = {"expect": step.expect, "store": step.store, "timeout_seconds": step.seconds}
        return {"ask": step.campaign_id, **answer}

    def from_json(self, given: Schema, bot: Bot) -> Step | None:
        if not (given.ask or given.expect or given.store):
            return None
        if not (given.ask and given.expect and given.store):
            raise Refusal("A step that asks needs `ask`, `expect` and `store`.")
        return Step(
            kind=self.name,
            campaign=_campaign(bot, given.ask),
            expect=given.expect.value,
            store=forms.place_for_answer(given.store),
            seconds=given.timeout_seconds,
        )

    def take(self, step: Step, batch: "Batch", ready: list[Enrolment]) -> None:
        batch.ask(ready)

    def try_out(self, step: Step, send: Callable[[Campaign], None]) -> str:
        if not step.campaign:
            return super().try_out(step, send)
        send(step.campaign)
        return _("sent, but a trial takes no answer")


ALL: dict[str, StepKind] = {
    kind.name: kind for kind in (Wait(), Ask(), AddTag(), RemoveTag(), Send())
}


def named(name: str) -> StepKind:
    if name not in ALL:
        raise Refusal(_("“%s” is not a kind of step.") % name)
    return ALL[name]


def of(step: Step) -> StepKind:
    return named(step.kind)


def _campaign(bot: Bot, pk: int) -> Campaign:
    if not (campaign := bot.campaigns.filter(pk=pk).first()):
        raise Refusal(f"{bot} has no such campaign.")
    return campaign
