"""The answer to a request that is refused."""

from starlette.responses import PlainTextResponse

# Streamlit's uploader shows only the status code, so the page looks for this header.
REFUSAL_HEADER = "X-Clinrisk-Refusal"


def refusal(status: int, message: str) -> PlainTextResponse:
    return PlainTextResponse(message, status, headers={REFUSAL_HEADER: "1"})
