"""What the API's page sends for each route, if nobody changes its example.

A browser test holds this to what the page really does.
"""

from dataclasses import dataclass

from django.test import Client


@dataclass
class Example:
    operation_id: str
    method: str
    path: str
    query: dict
    body: object
    takes_file: bool

    def __str__(self):
        return f"{self.method} {self.path.removeprefix('/api/v1')}"


def examples():
    document = Client().get("/api/v1/openapi.json").json()

    def body_of(schema):
        schema = schema.get("anyOf", [schema])[0]
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return schema["examples"][0]

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {})
            in_query = [p for p in operation["parameters"] if p["in"] == "query"]
            query = {p["name"]: p["schema"].get("default") for p in in_query}
            as_json = content.get("application/json")
            yield Example(
                operation["operationId"],
                method.upper(),
                path,
                {name: str(value) for name, value in query.items() if value is not None},
                body_of(as_json["schema"]) if as_json else None,
                "multipart/form-data" in content,
            )
