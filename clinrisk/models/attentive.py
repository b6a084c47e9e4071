"""The attentive network: a token for each question, a transformer encoder, mean pooling."""

import torch
from torch import Tensor, nn

from clinrisk.models.network import Network
from clinrisk.models.tokens import Tokenizer


class SelfAttention(nn.Module):
    """Tokens (rows, questions, width) to tokens and weights (rows, heads, query, key).

    Written from plain layers: torch's own hides its weights, and Opacus can't train it.
    """

    def __init__(self, *, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)

    def forward(self, tokens: Tensor, key_bias: Tensor) -> tuple[Tensor, Tensor]:
        projected = self.project(tokens).unflatten(2, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        weights = ((query * query.shape[-1] ** -0.5) @ key.mT + key_bias).softmax(dim=-1)
        return self.merge((weights @ value).transpose(1, 2).flatten(2)), weights


class EncoderLayer(nn.Module):
    def __init__(self, *, width: int, heads: int, ratio: int, pre_norm: bool) -> None:
        super().__init__()
        self.pre_norm = pre_norm
        self.attention = SelfAttention(width=width, heads=heads)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, ratio * width), nn.ReLU(), nn.Linear(ratio * width, width)
        )
        self.feed_forward_norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, key_bias: Tensor) -> tuple[Tensor, Tensor]:
        if self.pre_norm:
            attended, weights = self.attention(self.attention_norm(tokens), key_bias)
            tokens = tokens + attended
            return tokens + self.feed_forward(self.feed_forward_norm(tokens)), weights
        attended, weights = self.attention(tokens, key_bias)
        tokens = self.attention_norm(tokens + attended)
        return self.feed_forward_norm(tokens + self.feed_forward(tokens)), weights


class AttentiveNetwork(Network):
    def __init__(
        self,
        *,
        tokenizer: Tokenizer,
        width: int,
        layers: int,
        heads: int,
        ratio: int,
        pre_norm: bool,
    ) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.layers = nn.ModuleList(
            EncoderLayer(width=width, heads=heads, ratio=ratio, pre_norm=pre_norm)
            for _ in range(layers)
        )
        self.head = nn.Linear(width, 1)

    def _encode(self, answers: Tensor) -> tuple[Tensor, list[Tensor]]:
        tokens, all_weights = self.tokenizer(answers), []
        key_bias = self.tokenizer.key_bias(answers)[:, None, None]
        for layer in self.layers:
            tokens, weights = layer(tokens, key_bias)
            all_weights.append(weights)
        return tokens, all_weights

    def forward(self, answers: Tensor) -> Tensor:
        return self.head(self._encode(answers)[0].mean(dim=1)).squeeze(1)

    @torch.inference_mode()
    def attention(self, answers: Tensor) -> Tensor:
        """The forward pass's weights, in the schema's order: (rows, layers, heads, query, key)."""
        order = torch.tensor(self.tokenizer.question_of_token, device=answers.device).argsort()
        return torch.stack(self._encode(answers)[1], dim=1)[..., order, :][..., order]
