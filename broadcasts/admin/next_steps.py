"""What someone can do next with a stored draft, so that its page offers nothing that must fail."""

from functools import cached_property

from django.utils.translation import gettext as _

from broadcasts.campaigns import send_checks
from broadcasts.composing import feed_data, versions
from broadcasts.composing.message import Message
from broadcasts.models import Approval, Campaign, Schedule, Version
from broadcasts.scheduling import issues, outlook, schedules
from broadcasts.scheduling.coming_times import Entry
from broadcasts.team import approvals
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal

_SEND = "broadcasts.send_campaign"


class NextSteps:
    """A fault in the draft rules nothing out: it may be mended by the time a button saves it."""

    def __init__(self, campaign: Campaign, actor: Actor) -> None:
        self.draft: Version | None = None
        self.problem = ""
        try:
            self.draft = versions.draft(campaign) if campaign.pk else None
        except Refusal as problem:
            self.problem = str(problem)
        # Read at once, because validating the page's form overwrites the campaign.
        self.missing_right = why_not_by(campaign, actor) if actor.may(_SEND) else ""
        self._is_service = campaign.service
        self.issue = issues.waiting_as(campaign, clock.now())
        self._campaign, self._actor = campaign, actor

    @cached_property
    def slot(self) -> Entry | None:
        return outlook.of_issue(self.issue, clock.now())[1] if self.issue else None

    @property
    def awaits_slot(self) -> bool:
        """Whether it is an issue that its slot is still to send."""
        return bool(self.slot and not (self.slot.is_skipped or self.slot.is_sent))

    @cached_property
    def approval(self) -> Approval | None:
        return approvals.of(self.draft).first() if self.draft else None

    @cached_property
    def lacks_approval(self) -> bool:
        if self.draft:
            return approvals.is_missing(self.draft)
        return self._campaign.bot.requires_approval

    @property
    def not_approvable(self) -> str:
        return approvals.why_not_approvable(self.draft) if self.draft else ""

    @property
    def can_request(self) -> bool:
        is_waiting = self.approval and self.approval.state == Approval.State.WAITING
        is_ruled_out = is_waiting or self.not_approvable or self._campaign.archived
        may_ask = self._actor.may("broadcasts.change_campaign")
        return self.lacks_approval and may_ask and not is_ruled_out

    @property
    def can_send(self) -> bool:
        is_blocked = self.lacks_approval and not self._actor.may("broadcasts.bypass_approval")
        return self._is_sendable and not (is_blocked or self._is_service)

    @property
    def can_publish(self) -> bool:
        return self._is_sendable and not self.lacks_approval

    @property
    def can_schedule(self) -> bool:
        if not self._actor.may("broadcasts.add_schedule") or self._campaign.archived:
            return False
        if self._is_service or self.issue:
            return False
        if self._scheduled:
            return send_checks.may_send_such(self._scheduled, self._actor)
        # The approval of a feed's message can only follow its schedule, which names the feed.
        is_for_feed = self.draft is not None and feed_data.is_read_by(Message.of(self.draft))
        return self._is_sendable if is_for_feed else self.can_publish

    @property
    def is_unpublished(self) -> bool:
        in_use = self._campaign.published if self.sends_directly else self._scheduled
        return bool(self.draft and in_use and self.draft.digest != in_use.digest)

    @cached_property
    def sends_directly(self) -> bool:
        if not self._campaign.pk or not self._campaign.published:
            return False
        is_step = self._campaign.steps.filter(removed=False, automation__active=True).exists()
        return self._is_service or is_step or self._campaign.runs.rolling().exists()

    @property
    def _is_sendable(self) -> bool:
        return self._actor.may(_SEND) and not self.missing_right and not self._campaign.archived

    @cached_property
    def _scheduled(self) -> Version | None:
        """What its schedules send, if it has any."""
        if not self._campaign.pk:
            return None
        return schedules.kept_version(Schedule(campaign=self._campaign), clock.now())


def why_not_by(sending: Campaign | Version, actor: Actor) -> str:
    if send_checks.may_send_such(sending, actor):
        return ""
    if "broadcasts.send_service" in send_checks.further_rights(sending):
        return _("This is a service message, and you do not have the right to send those.")
    return _("This campaign is urgent or paid, and you do not have the right to send those.")
