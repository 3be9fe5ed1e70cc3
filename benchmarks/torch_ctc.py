"""The training peer: nmexp's CTC Transformer in PyTorch, with its native attention and loss."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )

    def forward(self, states: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        def split(projected: Tensor) -> Tensor:
            return projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)

        contexts = functional.scaled_dot_product_attention(
            split(self.query(states)),
            split(self.key(memory)),
            split(self.value(memory)),
            mask[:, None, None, :],
        )
        return self.output(contexts.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int, hidden: int, heads: int, dropout: float, cross: bool) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(Attention(width, heads) for _ in range(1 + cross))
        self.norms = nn.ModuleList(nn.LayerNorm(width, 1e-6) for _ in range(2 + cross))
        self.dropout = nn.Dropout(dropout)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), self.dropout, nn.Linear(hidden, width)
        )

    def forward(self, states: Tensor, mask: Tensor, *other: Tensor) -> Tensor:
        normal = self.norms[0](states)
        states = states + self.dropout(self.attentions[0](normal, normal, mask))
        if other:
            states = states + self.dropout(self.attentions[1](self.norms[1](states), *other))
        return states + self.dropout(self.feed_forward(self.norms[-1](states)))


class Encoder(nn.Module):
    def __init__(
        self, width: int, hidden: int, heads: int, depth: int, dropout: float, cross: bool
    ) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            Block(width, hidden, heads, dropout, cross) for _ in range(depth)
        )
        self.dropout, self.norm = nn.Dropout(dropout), nn.LayerNorm(width, 1e-6)
        angles = torch.arange(1024)[:, None] * 10000 ** -torch.linspace(0, 1, width // 2)
        self.positions = torch.cat([angles.sin(), angles.cos()], -1)

    def forward(self, states: Tensor, mask: Tensor, *other: Tensor) -> Tensor:
        states = self.dropout(states + self.positions[: states.shape[1]])
        for block in self.blocks:
            states = block(states, mask, *other)
        return self.norm(states)


class CTCModel(nn.Module):
    def __init__(
        self, tokens: int, width: int, hidden: int, heads: int, depth: int, k: int, dropout: float
    ) -> None:
        super().__init__()
        self.k = k
        self.vectors = nn.Parameter(torch.randn(tokens + 1, width) / math.sqrt(width))
        self.first = Encoder(width, hidden, heads, depth, dropout, cross=False)
        self.split = nn.Linear(width, k * width)
        self.second = Encoder(width, hidden, heads, depth, dropout, cross=True)
        for linear in (each for each in self.modules() if isinstance(each, nn.Linear)):
            nn.init.xavier_uniform_(linear.weight)
            if linear.bias is not None:
                nn.init.zeros_(linear.bias)

    def forward(self, source: Tensor) -> Tensor:
        """Log-probabilities [T, B, V + 1] in float32, which the native loss needs."""
        mask, width = source >= 0, self.vectors.shape[1]
        embedded = functional.embedding(source.clamp(min=0), self.vectors) * math.sqrt(width)
        encoded = self.first(embedded, mask)
        frames = self.split(encoded).reshape(len(source), -1, width)
        states = self.second(frames, mask.repeat_interleave(self.k, 1), encoded, mask)
        # Time-major logits spare the loss a strided pass over its largest tensor.
        logits = functional.linear(states.transpose(0, 1), self.vectors)
        return logits.log_softmax(-1, dtype=torch.float32)


def loss_per_token(scores: Tensor, frame_counts: Tensor, labels: Tensor) -> Tensor:
    """`labels` is padded with -1, and the blank is the last class."""
    lengths, blank = (labels >= 0).sum(1), scores.shape[-1] - 1
    total = functional.ctc_loss(scores, labels.clamp(min=0), frame_counts, lengths, blank, "sum")
    return total / lengths.sum()
