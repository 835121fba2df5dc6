"""Finding out whether a server dropped part of a prompt without a word, as Ollama does at its context length.

No estimate of tokens can tell, since servers count pictures as they like. So a prompt that may have been cut is sent
again behind a few more words, for a reply of one token. Only a server that cuts counts no more tokens than before.
"""

from collections.abc import Awaitable, Callable, Sequence

from avtempo.models.estimates import Size
from avtempo.models.messages import Message, user
from avtempo.models.settings import Model
from avtempo.models.token_limits import SMALLEST_CONTEXT

# Two lengths: where cached tokens are left out of the count, one could cancel out against them.
_PADDINGS = ("7 " * 24, "3 " * 96)
_SLACK = 4
_SUSPECT_SHARE = 0.8
_USUAL_STEP = 1024
_MAY_CUT = ("hosted_vllm", "openai", "openrouter", "lm_studio", "ollama", "ollama_chat")


def _padded(messages: Sequence[Message], padding: str) -> list[Message]:
    """After the system message, which Ollama keeps whatever else it drops."""
    first = next(place for place, message in enumerate(messages) if message.role != "system")
    return [*messages[:first], Message(messages[first].role, (padding, *messages[first].parts)), *messages[first + 1 :]]


class PromptCheck:
    """For one model's server."""

    def __init__(self, model: Model) -> None:
        self._may_cut = model.provider in _MAY_CUT and not (model.provider == "openai" and model.is_hosted)
        self.is_ollama = model.provider.startswith("ollama")
        self._whole: list[tuple[Size, int]] = []

    def _is_suspect(self, size: Size, counted: int) -> bool:
        if not (self._may_cut and counted):
            return False
        if any(size.amounts <= known.amounts and counted <= tokens for known, tokens in self._whole):
            return False
        looks_capped = counted < _SUSPECT_SHARE * size.tokens or -counted % _USUAL_STEP <= _SLACK
        # Ollama drops whole frames by a guess at their size, so its count can be anything.
        return self.is_ollama or (counted >= SMALLEST_CONTEXT and looks_capped)

    async def was_cut(
        self,
        messages: Sequence[Message],
        size: Size,
        counted: int,
        count: Callable[[Sequence[Message]], Awaitable[int]],
    ) -> bool:
        """The server `counted` these messages' tokens. `count` asks it about others, and gives 0 if it refuses them."""

        async def counts_the_same(others: Sequence[Message]) -> bool:
            return abs(await count(others) - counted) <= _SLACK

        if not self._is_suspect(size, counted):
            return False
        short, long = (_padded(messages, padding) for padding in _PADDINGS)
        is_capped = await counts_the_same(short) and await counts_the_same(long)
        # A count that is the same for any prompt shows nothing.
        if is_capped and not await counts_the_same([user("Hello")]):
            return True
        self._whole.append((size, counted))
        return False
