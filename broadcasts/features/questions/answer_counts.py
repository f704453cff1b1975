"""Adds up the answers of some runs, and lists who gave them."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo

from django.db.models import Count, Q, QuerySet

from broadcasts.composing.message import Message
from broadcasts.composing.questions import POLL, Choice, named
from broadcasts.models import Answer, Run, SentPoll, Version
from subscribers import batches
from subscribers.models import Subscriber
from subscribers.spreadsheets import Row


@dataclass
class Bar:
    choice: Choice
    count: int
    percent: int  # of those who answered


@dataclass
class Tally:
    question: str
    answers: int
    unnamed: int  # of those, the votes in channels
    bars: list[Bar]
    right: int = 0
    judged: int = 0  # the answers that are known to be right or wrong

    @property
    def is_quiz(self) -> bool:
        return any(bar.choice.correct is not None for bar in self.bars) or bool(self.judged)

    @property
    def share_right(self) -> float | None:
        return self.right / self.judged if self.judged else None

    @property
    def first_choice(self) -> Choice:
        return self.bars[0].choice


def choices_of(versions: Iterable[Version]) -> dict[str, Choice]:
    """The versions' choices by key, each in its latest words."""
    found: dict[str, Choice] = {}
    for version in sorted(versions, key=lambda version: -version.pk):
        for key, choice in Message.of(version).every_choice.items():
            found.setdefault(key, choice)
    return found


def tallies(run_ids: Collection[int]) -> list[Tally]:
    current = Run.objects.filter(pk__in=run_ids).values("version")
    choices = choices_of(Version.objects.filter(pk__in=current))
    counts, answers, unnamed = Counter[str](), Counter[str](), Counter[str]()
    verdicts = Counter[tuple[str, bool | None]]()
    groups = given(run_ids).values_list("question", "keys", "is_right")
    for question, keys, is_right, count in groups.annotate(Count("pk")).order_by():
        answers[question] += count
        verdicts[question, is_right] += count
        counts.update(dict.fromkeys(keys.split(), count))
    for poll in SentPoll.objects.filter(run__in=run_ids, voters__gt=0):
        counts.update(poll.counts)
        unnamed.update({choices[key].question: poll.voters for key in poll.counts or ()})
        if poll.right is not None:
            verdicts[named(POLL, poll.part), True] += poll.right
            verdicts[named(POLL, poll.part), False] += poll.voters - poll.right
    for key in sorted(counts.keys() - choices.keys()):  # a correction took its button away
        if answer := given(run_ids, key).first():
            value = answer.values[answer.keys.split().index(key)]
            choices[key] = Choice(answer.question, value, value, "")

    found: dict[str, Tally] = {}
    for key, choice in choices.items():
        name = choice.question
        tally = found.setdefault(
            name, Tally(name, answers[name] + unnamed[name], unnamed[name], [])
        )
        tally.right = verdicts[name, True]
        tally.judged = tally.right + verdicts[name, False]
        tally.bars.append(Bar(choice, counts[key], round(100 * counts[key] / (tally.answers or 1))))
    return list(found.values())


def standing(key: str = "") -> QuerySet[Answer]:
    """The answers that have not been retracted, or else those with this choice."""
    return Answer.objects.filter(Q(keys__contains=key) if key else Answer.IS_STANDING)


def given(run_ids: Collection[int], key: str = "") -> QuerySet[Answer]:
    return standing(key).filter(run__in=run_ids)


def with_people(bot_id: int, rows: Iterable[Answer]) -> list[tuple[Answer, Subscriber | None]]:
    rows = list(rows)
    listed = Subscriber.objects.filter(bot=bot_id, chat_id__in=[a.voter for a in rows if a.voter])
    by_chat_id = {subscriber.chat_id: subscriber for subscriber in listed}
    return [(answer, by_chat_id.get(answer.voter or 0)) for answer in rows]


def exported(bot_id: int, chosen: QuerySet[Answer], zone: tzinfo) -> Iterator[Row]:
    """A row for each option of a vote."""
    has_own_ids = Subscriber.objects.filter(bot=bot_id, external_id__isnull=False).exists()
    headings = ("chat_id", "username", "name", "question", "value", "group_id", "time")
    yield [*headings, *(["external_id"] if has_own_ids else [])]
    for ids in batches.of_ids(chosen):
        for answer, person in with_people(bot_id, Answer.objects.filter(pk__in=ids).order_by("pk")):
            who = [answer.voter, person.username if person else "", str(person or answer.name)]
            at = answer.at and answer.at.astimezone(zone)
            own = [person.external_id if person else None] if has_own_ids else []
            for value in answer.values:
                yield [*who, answer.question, value, answer.group_id, at, *own]
