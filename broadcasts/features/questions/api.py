"""What people answered to a run, by its buttons or in its poll."""

from datetime import datetime

from ninja import Query, Schema
from pydantic import Field

from broadcasts.api.access import Request, find_run
from broadcasts.api.fields import Cursor, responses
from broadcasts.api.routing import Router
from broadcasts.botapi.json_types import Json
from broadcasts.features.questions import answer_counts as reported

router = Router("answers", tags=["Runs"])


class AnswerOut(Schema):
    id: int
    run_id: int
    delivery_id: int
    question: str = Field(description="`buttons` or `poll`")
    chat_id: int | None = Field(description="Of the person. Null once they have been erased")
    external_id: str | None
    group_id: int | None = Field(description="Of the group or channel in which they answered")
    value: str
    values: list[str] = Field(description="Several where a poll allows that")
    correct: bool | None = Field(description="Null outside a quiz")
    at: datetime


class AnswerPage(Schema):
    items: list[AnswerOut]
    next: int | None


class TotalOut(Schema):
    question: str
    label: str
    value: str
    count: int


class QuizOut(Schema):
    question: str
    answers: int = Field(description="Those that are known to be right or wrong")
    right: int
    share: float | None = Field(description="Of right answers, from 0 to 1")
    right_values: list[str]


@router.get("/runs/{run_id}/answers", response=responses(AnswerPage))
def list_answers(request: Request, run_id: int, cursor: Query[Cursor]) -> Json:
    """Each person's current answer."""
    run = find_run(request, run_id, "broadcasts.view_delivery")
    page = cursor.page(reported.given([run.parent_id or run.pk]))
    items = [
        answer.as_json()
        | {"external_id": person and person.external_id, "correct": answer.is_right}
        for answer, person in reported.with_people(run.bot_id, page["items"])
    ]
    return page | {"items": items}


@router.get("/runs/{run_id}/answers/totals", response=responses(list[TotalOut]))
def total_answers(request: Request, run_id: int) -> list[Json]:
    """As in the report, with the votes in channels, which name nobody."""
    run = find_run(request, run_id, "broadcasts.view_run")
    tallies = reported.tallies([run.parent_id or run.pk])
    return [bar.choice._asdict() | {"count": bar.count} for tally in tallies for bar in tally.bars]


@router.get("/runs/{run_id}/answers/quizzes", response=responses(list[QuizOut]))
def score_quizzes(request: Request, run_id: int) -> list[QuizOut]:
    """An answer is right if it has all the right options, and no other."""
    run = find_run(request, run_id, "broadcasts.view_run")
    return [
        QuizOut(
            question=tally.question,
            answers=tally.judged,
            right=tally.right,
            share=tally.share_right,
            right_values=[bar.choice.value for bar in tally.bars if bar.choice.correct],
        )
        for tally in reported.tallies([run.parent_id or run.pk])
        if tally.is_quiz
    ]
