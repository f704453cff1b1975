"""Whether a version can go to its list, and what staff should know before it does."""

from collections.abc import Iterator

from django.db.models import QuerySet

from broadcasts.botapi.json_types import Json
from broadcasts.composing import data as message_data
from broadcasts.composing import lookups, personalisation
from broadcasts.composing.message import Message
from broadcasts.lists import accounting, matching
from broadcasts.lists.accounting import Account, Group
from broadcasts.models import ListRow, RecipientList, Run, SpentKey, Version
from subscribers import phrases, selection
from subscribers.errors import Refusal
from subscribers.models import Subscriber
from subscribers.phrases import gettext as _


def list_of(version: Version) -> RecipientList | None:
    if not (pk := version.audience.get("list")):
        return None
    return RecipientList.objects.select_related("campaign", "attribute").filter(pk=pk).first()


def naming(version: Version) -> dict[str, int]:
    """The query by which a page finds the version and its list. A draft has no id."""
    return {"list": version.audience["list"]} | ({"version": version.pk} if version.pk else {})


def account_of(version: Version, afresh: bool = False) -> Account | None:
    """The account is kept on this instance of the version, so a page works it out once."""
    if not afresh and isinstance(version.list_account, Account):
        return version.list_account
    listed = list_of(version)
    account = accounting.of(listed, version.audience, Message.of(version)) if listed else None
    version.list_account = account
    return account


def recipients(version: Version) -> QuerySet[Subscriber]:
    """Who would get a version that started now, whether or not it has a list."""
    if account := account_of(version):
        return account.recipients
    return selection.recipients(version.campaign.bot_id, version.audience)


def require_usable(version: Version) -> RecipientList:
    """The checks that need not read the rows."""
    if not (listed := list_of(version)):
        raise Refusal(_("This campaign goes to a list: upload one under “Who”."))
    if listed.run_id:
        words = _("The list “%(name)s” has been sent, in run %(id)d. Upload a new one.")
        raise Refusal(words % {"name": listed, "id": listed.run_id})
    if SpentKey.objects.filter(pk=SpentKey.of_list(listed)).exists():
        words = _("The list “%s” was sent before a backup was restored. Upload a new one.")
        raise Refusal(words % listed)
    if listed.totals is not None:
        raise Refusal(
            _("The rows of the list “%s” have been cleaned up. Upload it again.") % listed
        )
    matching.check(listed)
    require_columns(listed, Message.of(version))
    return listed


def require_columns(listed: RecipientList, message: Message) -> None:
    if unknown := _unknown_fields(listed, message, only_needed=True):
        words = _("The message needs %(missing)s, but the list's columns are: %(known)s.")
        known = message_data.listed([lookups.written([name]) for name in listed.headings])
        raise Refusal(words % {"missing": message_data.listed(unknown), "known": known})
    stored = {
        name
        for template in message.templates_in(*message.variants)
        for name in personalisation.variables(template)
    }
    stored -= {*personalisation.PROFILE, listed.matched_with}
    for name in sorted(stored & listed.headings.keys()):
        words = _(
            "The field %(stored)s is what is stored on each person, and may be old. "
            "For the list's column, write %(own)s."
        )
        raise Refusal(words % {"stored": f"{{{{ {name} }}}}", "own": f"{{{{ data.{name} }}}}"})


def require_anyone(account: Account) -> None:
    if not account.sample:
        raise Refusal(_("No row of the list would get it. %s") % in_words(account.figures[1:]))


def use_up(account: Account, run: Run) -> None:
    """Gives the list to its one run, and fixes who gets each row. Call it as the run is stored."""
    unused = RecipientList.objects.filter(pk=account.listed.pk, run=None, totals__isnull=True)
    if not unused.update(run=run):
        raise Refusal(_("That list has been sent or replaced."))
    account.store()


def require_correctable(run: Run, message: Message) -> None:
    """Everyone who has the message, or is waiting for it, must have what its new words need."""
    if not (listed := list_of(run.version)):
        return
    require_columns(listed, message)
    needs = accounting.Needs(message)
    ready = listed.rows.filter(group=Group.READY).order_by("line")
    for line, data, language in ready.values_list("line", "data", "subscriber__language"):
        if lacking := needs.lacking(data, language or ""):
            words = _("Line %(line)d of the list has no value for %(name)s. Give it a default.")
            raise Refusal(words % {"line": line, "name": message_data.listed(lacking)})


def sample_data(account: Account) -> dict[int, Json]:
    """By subscriber."""
    wanted = set(account.sample)
    lines = {
        line: person
        for line, (group, person) in account.verdicts.items()
        if person and person in wanted and group == Group.READY
    }
    rows = ListRow.objects.filter(recipient_list=account.listed, line__in=lines)
    return {lines[line]: data for line, data in rows.values_list("line", "data")}


def warnings(listed: RecipientList, message: Message) -> Iterator[str]:
    if listed.match == RecipientList.Match.USERNAME:
        yield _(
            "Usernames change hands. Each row goes to whoever had that username when they last "
            "wrote to the bot, so send nothing confidential this way."
        )
    if unknown := _unknown_fields(listed, message, only_needed=False):
        yield _("The list has no column for %s.") % message_data.listed(unknown)
    same = RecipientList.objects.filter(campaign__bot=listed.campaign.bot_id, sha256=listed.sha256)
    if earlier := same.exclude(run=None).exclude(pk=listed.pk).order_by("pk").last():
        yield _("The same file has been sent before, in run %d.") % (earlier.run_id or 0)


def in_words(figures: list[accounting.Figure]) -> str:
    return phrases.join(
        " ", [phrases.fill("%s: %s.", Group(f.group).label, f.rows) for f in figures]
    )


def _unknown_fields(listed: RecipientList, message: Message, only_needed: bool) -> list[str]:
    found = [
        lookups.written(name)
        for name in message_data.names(message)
        if name[0] not in listed.headings or name[1:] not in ((), ("size",))
    ]
    if not only_needed:
        return found
    whole: Json = dict(listed.placeholders)
    needed = [n for v in message.variants for n in message_data.missing_of_whole(message, v, whole)]
    # A loop needs a list, which no cell is.
    return needed + [lookups.written(name) + "[…]" for name in message_data.loops(message)]
