from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# Words for staff, which may be translated only when they are shown.
Label: TypeAlias = "StrOrPromise"
