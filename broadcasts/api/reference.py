"""The OpenAPI document, from which the API's page is made."""

from http import HTTPStatus

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

from broadcasts.botapi.json_types import Json

_REFUSALS = (401, 403, 404, 409, 413, 422, 429)


class _Document(OpenAPISchema):
    def responses(self, operation: Operation) -> dict[int, Json]:
        """Every refusal has the same body."""
        found = super().responses(operation)
        for status in _REFUSALS:
            found[status] = found[400] | {"description": HTTPStatus(status).phrase}
        return found

    def add_schema_definitions(self, definitions: Json) -> None:
        """Writes each set of choices where it is used.

        Definitions are stored by name, so a run's `State` would replace a delivery's.
        """
        choices = {name: part for name, part in definitions.items() if "enum" in part}
        _write_out(definitions, choices)
        super().add_schema_definitions(definitions)


class Api(NinjaAPI):
    def get_openapi_schema(
        self, *, path_prefix: str | None = None, path_params: Json | None = None
    ) -> OpenAPISchema:
        if path_prefix is None:
            path_prefix = self.get_root_path(path_params or {})
        return _Document(self, path_prefix)


def _write_out(part: object, choices: dict[str, Json]) -> None:
    if isinstance(part, list):
        for item in part:
            _write_out(item, choices)
    elif isinstance(part, dict):
        if found := choices.get(str(part.get("$ref", "")).rpartition("/")[2]):
            del part["$ref"]
            part.update(found | part)
        _write_out(list(part.values()), choices)
