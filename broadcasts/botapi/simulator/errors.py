from broadcasts.botapi.json_types import Json

_PREFIXES = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: "}


class ApiError(Exception):
    def __init__(self, status: int, description: str, **parameters: int) -> None:
        super().__init__(description)
        self.status = status
        self.description = description
        self.parameters = parameters

    @classmethod
    def throttled(cls, seconds: int) -> "ApiError":
        return cls(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)

    @property
    def body(self) -> Json:
        description = _PREFIXES.get(self.status, "") + self.description
        body = {"ok": False, "error_code": self.status, "description": description}
        return body | ({"parameters": self.parameters} if self.parameters else {})
