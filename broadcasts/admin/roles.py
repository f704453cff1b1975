from django.contrib import admin, messages
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from broadcasts.admin.forms.staff import RoleFilter, RoleForm
from broadcasts.admin.frame.columns import link
from broadcasts.admin.frame.for_superusers import SuperusersAdmin
from broadcasts.admin.frame.pages import Response, actor_of
from broadcasts.models import AuditEntry
from broadcasts.runtime.admin_urls import address
from broadcasts.team import accounts, changes, roles
from broadcasts.team.changes import Change
from subscribers.errors import Refusal
from subscribers.phrases import gettext_lazy as _

# Headings, breadcrumbs and choices all show a row as its text, and this model is Django's.
Group.__str__ = roles.title  # type: ignore[method-assign, assignment]
admin.site.unregister(Group)


@admin.register(Group)
class GroupAdmin(SuperusersAdmin):
    form = RoleForm
    filter_form = RoleFilter
    edit_template = "role"
    add_label = _("Add a role")
    list_display = ["title", "people"]
    ordering = ["pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return super().get_queryset(request).prefetch_related("user_set")

    @admin.display(description=_("Role"))
    def title(self, role: Group) -> str:
        return str(role)

    @admin.display(description=_("Staff"))
    def people(self, role: Group) -> str:
        return link(address(User, role=role.pk), str(role.user_set.count()))

    def add(self, request: HttpRequest) -> Response:
        return self.detail(request, Group())

    def store(self, request: HttpRequest, form: RoleForm) -> None:
        with transaction.atomic():
            role = form.instance
            stored = Group.objects.select_for_update(no_key=True).filter(pk=role.pk).first()
            old_rights = set(stored.permissions.all()) if stored else set()
            self.require_unchanged(request, role)
            form.save()
            changed = accounts.changed_rights(old_rights, set(role.permissions.all()))
            if not stored or stored.name != role.name:
                changed.insert(0, Change(str(_("Name")), stored.name if stored else "", role.name))
            if changed:
                detail = changes.in_words(changed)
                actor_of(request).audit(AuditEntry.Action.ROLE, None, role, detail)
        messages.success(request, _("Saved."))

    def check_deletable(self, role: Group) -> None:
        if roles.is_ready_made(role):
            raise Refusal(_("It is one of the ready-made roles."))

    def effect_of_deleting(self, role: Model) -> str:
        names = User.objects.filter(groups=role.pk).values_list("username", flat=True)
        return str(_("These people lose the role: %s.") % ", ".join(sorted(names))) if names else ""

    @transaction.atomic
    def remove(self, request: HttpRequest, role: Group) -> None:
        actor_of(request).audit(AuditEntry.Action.ROLE, None, role, str(_("Deleted")))
        role.delete()
