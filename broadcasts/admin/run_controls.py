"""The pages and answers of cancelling, retrying and resending."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

from django import forms
from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from broadcasts.admin.frame.forms import Form
from broadcasts.admin.frame.pages import (
    Response,
    actor_of,
    confirm,
    posted,
)
from broadcasts.campaigns import runs
from broadcasts.models import Delivery, Reason, Run
from broadcasts.runtime.admin_urls import address
from broadcasts.team.actors import Actor
from subscribers import clock
from subscribers.errors import Refusal


class ResendForm(Form):
    seen_at = forms.FloatField(min_value=0, max_value=2**33, widget=forms.HiddenInput)


def cancel(request: HttpRequest, chosen: list[Run]) -> Response:
    subject = chosen[0] if len(chosen) == 1 else Run

    def perform() -> Response:
        each(request, chosen, runs.cancel)
        return redirect(address(subject))

    return confirm(
        request,
        subject,
        perform,
        title=_("Cancel “%s”?") % "”, “".join(map(str, chosen)),
        warning=_("Whoever has not been sent it yet is skipped. This cannot be undone."),
        button=_("Cancel the rest"),
    )


def resend(request: HttpRequest, run: Run) -> Response:
    if problem := runs.why_not_again(run):
        raise Refusal(problem)
    form = ResendForm(initial={"seen_at": clock.now().timestamp()}, **posted(request))

    def perform() -> Response:
        seen_at = datetime.fromtimestamp(form.cleaned_data["seen_at"], UTC)
        count = runs.resend_unknown(run, actor_of(request), seen_at)
        messages.success(request, _("Deliveries to be tried again: %d") % count)
        return redirect(address(run))

    return confirm(
        request,
        run,
        perform,
        form,
        title=_("Resend unknown deliveries?"),
        text=" ".join(_about_resending(run)),
        warning=_("Each of them is sent the message again. Whoever has it gets it twice."),
        button=_("Resend, even if some get it twice"),
    )


def each(request: HttpRequest, chosen: Iterable[Run], verb: Callable[[Run, Actor], object]) -> None:
    for run in chosen:
        try:
            verb(run, actor_of(request))
        except Refusal as problem:
            messages.error(request, str(problem))


def retry(request: HttpRequest, run: Run, actor: Actor, reason: str = "") -> None:
    if count := runs.retry(run, actor, reason):
        messages.success(request, _("Deliveries to be tried again: %d") % count)
    else:
        messages.info(request, _("Run %d has no failed delivery that a retry can help.") % run.pk)


def _about_resending(run: Run) -> Iterator[str]:
    unknown = run.deliveries.filter(state=Delivery.State.UNKNOWN)
    restored = unknown.filter(reason=Reason.RESTORED).count()
    if unanswered := unknown.count() - restored:
        words = _("Deliveries with no answer from Telegram: %s. Many have probably arrived.")
        yield words % intcomma(unanswered)
    if restored:
        words = _(
            "Deliveries that were waiting when the backup was made: %s. If the sending went on "
            "after that, some or all have arrived. If it did not, these people have not had it."
        )
        yield words % intcomma(restored)
    if run.state == Run.State.PAUSED:
        yield _("The run is paused, so nothing is sent until you resume it.")
