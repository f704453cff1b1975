"""What a run sends: for each arm, the requests that one recipient needs, in their order."""

from dataclasses import replace

from django.db.models import QuerySet

from broadcasts.composing.answer_keyboards import Asking
from broadcasts.composing.message import Message, Place
from broadcasts.models import Link, Run, Step
from broadcasts.sending import correction_edits, file_ids
from broadcasts.sending.outgoing import Content
from subscribers import prepared


@prepared.select
def _links(run_id: int) -> QuerySet[Link, tuple[str, int]]:
    return Link.objects.filter(run=run_id).values_list("address", "pk")


@prepared.select
def _asking(step_id: int) -> QuerySet[Step, tuple[int, str]]:
    return Step.objects.filter(pk=step_id, kind=Step.Kind.ASK).values_list("pk", "expect")


class Contents:
    def __init__(self, run: Run) -> None:
        self._run, self._whole = run, Message.of(run.version)
        self._file_ids = file_ids.known(run.bot, self._whole)
        self._shapes = file_ids.shapes(run.bot, self._whole)
        self._link_ids: dict[str, int] = {}
        if self._whole.track_clicks:
            self._link_ids = dict(_links(run.parent_id or run.pk))
        step_id = (run.parent or run).step_id
        self._asking = next((Asking(*row) for row in _asking(step_id)), None) if step_id else None
        self._by_arm = [self._of_arm(arm) for arm in range(len(self._whole.posts))]
        self.all = [content for contents in self._by_arm for content in contents]
        self.tests_tags = self._whole.tests_tags
        self.is_one_message = len(self._whole.by_place) == len(self.all) == 1

    def of(self, arm: int | None, cursor: int) -> Content:
        """`arm` and `cursor` are a delivery's `arm` and `part`."""
        return self._by_arm[self._run.arm_for(arm)][cursor]

    def _of_arm(self, arm: int) -> list[Content]:
        if self._run.kind == Run.Kind.RECALL:
            return [self._content(Place(arm))]
        if self._run.kind == Run.Kind.CORRECT:
            edits = [edit for edit in correction_edits.of(self._run) if edit.arm == arm]
            found = [self._content(Place(arm, edit.part), edit) for edit in edits]
        else:
            found = [self._content(Place(arm, n)) for n in range(len(self._whole.posts[arm]))]
        return [*(replace(content, is_last=False) for content in found[:-1]), *found[-1:]]

    def _content(self, place: Place, edit: correction_edits.Edit | None = None) -> Content:
        run, message = self._run, self._whole.by_place[place]
        uploaded = [key for key in message.upload_keys if key in self._file_ids]
        asks = self._asking and self._asking.part_in(self._whole.posts[place.arm]) == place.part
        return Content(
            run.bot,
            run.bot.token,
            message,
            run.kind,
            run.pk,
            run.version_id,
            paid=run.paid and run.bot.paid,
            file_ids={key: self._file_ids[key] for key in uploaded},
            link_ids=self._link_ids,
            shapes=self._shapes,
            data=run.data,
            place=place,
            post=self._whole.posts[place.arm],
            asking=self._asking if asks else None,
            edit=edit or correction_edits.Edit(),
            accepted=tuple(run.accepted_variants),
        )
