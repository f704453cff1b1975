from django.http import HttpRequest
from unfold.sites import UnfoldAdminSite


class Site(UnfoldAdminSite):
    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[object]:
        """The sidebar is the only menu. Django would list every table again for each page."""
        return []
