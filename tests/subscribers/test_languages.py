import pytest
from django.core.exceptions import ValidationError
from django.utils import translation

from broadcasts.admin.forms.languages import LanguageField
from subscribers import languages
from subscribers.errors import Refusal

pytestmark = pytest.mark.any_database


@pytest.mark.parametrize(
    ("code", "english", "chinese"),
    [
        ("de", "German", "德语"),
        ("pt_BR", "Brazilian Portuguese", "巴西葡萄牙语"),
        ("zh-hant", "Traditional Chinese", "繁体中文"),
        ("de-lu", "German (LU)", "德语 (LU)"),
        ("fil", "Filipino", "菲律宾语"),
    ],
)
def test_a_language_has_a_name_in_the_language_of_the_page(code, english, chinese):
    languages.check(code)

    assert languages.name(code) == english
    with translation.override("zh-hans"):
        assert languages.name(code) == chinese


@pytest.mark.parametrize(
    ("code", "problem"),
    [("ger", "Did you mean de?"), ("xx", "such as"), ("und", "such as"), ("de-", "such as")],
)
def test_what_is_no_language_is_refused(code, problem):
    with pytest.raises(Refusal, match=problem):
        languages.check(code)


def test_the_field_keeps_an_unknown_code_only_where_it_is_stored():
    field = LanguageField(label="Language", stored="GER", in_use=["de", ""])

    assert (field.clean("ger"), field.clean("pt_BR")) == ("ger", "pt-br")
    with pytest.raises(ValidationError, match="Did you mean fr"):
        field.clean("fre")
    shown = field.widget.render("language", "GER")
    assert '<option value="ger" selected>ger</option>' in shown
    assert shown.index("German") < shown.index("Afrikaans")
