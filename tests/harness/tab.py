import re
from html import unescape

from tests.harness.forms import fields_in, hidden_inputs


class Tab:
    """A form that stays open while other things happen."""

    def __init__(self, client, page):
        self.client, self.page = client, page
        self._show(client.get(page))

    def _show(self, response):
        self._html = response.text
        self.fields = fields_in(self._html.partition("data-key")[2].partition("</form>")[0])
        self.fields["form_key"] = hidden_inputs(response)["form_key"]

    def add_row(self, formset, **fields):
        number = int(self.fields[f"{formset}-TOTAL_FORMS"][0])
        self.fields[f"{formset}-TOTAL_FORMS"] = [number + 1]
        self.fields |= {f"{formset}-{number}-{name}": value for name, value in fields.items()}

    def save(self, **typed):
        response = self.client.post(self.page, self.fields | typed)
        if "data-key" in response.text:
            self._show(response)
        return response

    @property
    def changes(self):
        """What the page says was changed meanwhile, with - and + for what went and came."""
        note = self._html.partition('id="changed-meanwhile"')[2].partition("</section>")[0]
        found = re.findall(r"<small>(.*?)</small><p[^>]*>(.*?)</p>", note, re.S)
        return [f"{label}: {_marked(text)}" for label, text in found]


def _marked(html):
    text = re.sub(r"<ins>\s*", " +", re.sub(r"<del>\s*", " -", html))
    return " ".join(unescape(re.sub(r"</(ins|del)>", "", text)).split())
