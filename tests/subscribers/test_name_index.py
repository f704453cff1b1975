import pytest
from django.db import connection, transaction

from subscribers import name_index, selection
from subscribers.models import Subscriber
from tests.harness.data import add_people

pytestmark = [
    pytest.mark.postgresql_only,
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no such index"),
]


def _sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


@transaction.atomic
def _search(word):
    """The chats that are found, and whether the index can find them."""
    _sql("SET LOCAL enable_seqscan = off")
    people = Subscriber.objects.filter(selection.search(word)).order_by()
    return [person.chat_id for person in people], name_index.NAME in people.explain()


@pytest.fixture
def named(bot):
    add_people(bot, [7], first_name="Quiller-Couch")
    name_index.install()
    yield
    _sql("RESET ROLE")
    name_index.install()


def test_the_index_finds_a_part_of_a_name_in_any_case(named):
    assert _search("ILLER-co") == ([7], True)
    assert _search("iller.co") == ([], True)


def test_search_works_without_the_extension_and_gets_the_index_later(named, caplog):
    _sql("DROP EXTENSION pg_trgm CASCADE")
    _sql("SET ROLE pg_read_all_data")  # which may create nothing

    name_index.install()

    assert "Search by name has no index" in caplog.text
    assert _search("iller") == ([7], False)
    _sql("RESET ROLE")
    name_index.install()
    assert _search("iller") == ([7], True)


def test_an_index_whose_building_was_interrupted_is_built_again(named):
    _sql(f"UPDATE pg_index SET indisvalid = false WHERE indexrelid = '{name_index.NAME}'::regclass")

    name_index.install()

    assert _search("iller") == ([7], True)
