"""Search services on the web: text through litellm, and pictures through Serper's Lens."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any

from avtempo.core.errors import TransientError
from avtempo.core.files import atomic
from avtempo.media.view import Frame
from avtempo.models.catalog import listed
from avtempo.models.journal import Entry, Sender
from avtempo.models.library import litellm

if TYPE_CHECKING:
    from avtempo.models.endpoint import Endpoint

SERPER = "https://google.serper.dev"


def prepare_text(provider: str, query: str, count: int, endpoint: "Endpoint") -> Sender:
    library, cost = litellm(), listed(endpoint.settings).get("input_cost_per_query")

    async def send(connection: dict[str, Any]) -> Entry:
        reach = {key: connection[key] for key in ("api_base", "api_key", "timeout")}
        response = await library.asearch(query=query, search_provider=provider, max_results=count, **reach)
        return {
            "hits": [[hit.title or "", hit.url or "", hit.snippet or ""] for hit in response.results],
            "cost": cost,
        }

    return send


def prepare_picture(frame: Frame, folder: Path, public_url: str, endpoint: "Endpoint") -> Sender:
    """Lens takes an address, not bytes, so the picture lies in a folder that the user serves, while it is looked up."""
    import httpx

    jpeg = frame.jpeg()

    async def send(connection: dict[str, Any]) -> Entry:
        path = folder / f"{secrets.token_hex(16)}.jpg"
        with atomic(path) as temporary:
            temporary.write_bytes(jpeg)
        try:
            async with httpx.AsyncClient(timeout=connection["timeout"]) as client:
                response = await client.post(
                    f"{(connection['api_base'] or SERPER).rstrip('/').removesuffix('/search')}/lens",
                    headers={"X-API-KEY": connection["api_key"]},
                    json={"url": f"{public_url.rstrip('/')}/{path.name}"},
                )
        finally:
            path.unlink(missing_ok=True)
        body = response.raise_for_status().json()
        if not (isinstance(body, dict) and isinstance(found := body.get("organic"), list)):
            raise TransientError(f"{endpoint.name} sent a reply with no results")
        return {"hits": [[str(hit.get(key) or "") for key in ("title", "link", "source")] for hit in found]}

    return send
