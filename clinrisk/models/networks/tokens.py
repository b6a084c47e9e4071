"""One token for each question."""

import torch
from torch import Tensor, nn

from clinrisk.base.arrays import Array
from clinrisk.data.layout import Layout
from clinrisk.models.features import Features

ANSWER_INIT_STD = 0.02
NUMBER_REACH = 100.0
UNANSWERED_PENALTY = 3.0  # In logits: an unanswered key gets about a twentieth of the weight.


class BinnedNumbers(nn.Module):
    """A piecewise linear embedding of each number: (rows, numbers, width)."""

    def __init__(self, *, count: int, bins: int, width: int) -> None:
        super().__init__()
        self.steps = nn.Parameter(torch.randn(count, bins + 1, width) * ANSWER_INIT_STD / 2)

    def basis(self, ramps: Tensor, known: Tensor) -> Tensor:
        # Centred, so that a middling value starts out close to unknown.
        return torch.cat([(ramps - 0.5) * known[..., None], known[..., None]], 2)

    def forward(self, ramps: Tensor, known: Tensor) -> Tensor:
        return torch.einsum("rnb,nbw->rnw", self.basis(ramps, known), self.steps)


class MlpNumbers(nn.Module):
    """The thesis's Linear, ReLU, Linear, with separate weights for each number."""

    def __init__(self, *, count: int, width: int) -> None:
        super().__init__()
        self.inner = nn.Parameter(torch.empty(2, count, width).uniform_(-1, 1))
        self.outer = nn.Parameter(torch.empty(count, width, width).uniform_(-1, 1) / width**0.5)
        self.bias = nn.Parameter(torch.zeros(count, width))

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        hidden = (values[..., None] * self.inner[0] + self.inner[1]).relu()
        return (torch.einsum("rnh,nhw->rnw", hidden, self.outer) + self.bias) * known[..., None]


class QuestionVectors(nn.Module):
    """Adds each question's own embedding, so that a token says which question is unanswered."""

    def __init__(self, *, count: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(count, width) * 0.3)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.vectors


class Tokenizer(nn.Module):
    """Answers (rows, items) to tokens (rows, questions, width): numbers, choices, then groups."""

    membership: Tensor

    def __init__(self, *, layout: Layout, features: Features, width: int, paper: bool) -> None:
        super().__init__()
        self.features, self.paper, self.choices = features, paper, len(layout.choices)
        owners = [layout.items[index].question_index for index in layout.options]
        groups = sorted(set(owners))
        single = [layout.items[index].question_index for index in layout.numbers + layout.choices]
        self.question_of_token = single + groups
        membership = torch.tensor(groups)[:, None] == torch.tensor(owners)
        self.register_buffer("membership", membership.float(), persistent=False)

        count = len(layout.numbers)
        self.levels = nn.Embedding(features.categories, width)
        self.numbers: nn.Module
        self.questions: nn.Module
        if paper:
            self.numbers = MlpNumbers(count=count, width=width)
            self.questions = nn.Identity()
        else:
            # Answers start as small offsets, so a rare level stays near unknown until learned.
            nn.init.normal_(self.levels.weight, std=ANSWER_INIT_STD)
            self.numbers = BinnedNumbers(count=count, bins=features.bins, width=width)
            self.questions = QuestionVectors(count=len(self.question_of_token), width=width)

    def forward(self, answers: Tensor) -> Tensor:
        features = self.features
        values = features.standardized(answers) if self.paper else features.ramps(answers)
        indices = features.category_indices(answers)
        # Masked by hand, since Opacus adds noise to a padding row like any other.
        levels = self.levels(indices) * (indices != features.first_category)[..., None]
        # Unlike in the thesis, an unticked option has a vector too: "none" is not "unknown".
        groups = self.membership @ levels[:, self.choices :]
        numbers = self.numbers(values, features.known(answers))
        return self.questions(torch.cat([numbers, levels[:, : self.choices], groups], dim=1))

    @torch.no_grad()
    def start_from(self, values: list[Array], at: int) -> None:
        """Warm-start one coordinate of each token with its item's effect at each level or knot.

        Coordinate 0 must come first, since it also sets the others' start.
        """
        assert isinstance(self.numbers, BinnedNumbers)
        assert isinstance(self.questions, QuestionVectors)
        features, steps = self.features, self.numbers.steps
        self.questions.vectors[:, at] = self.levels.weight[:, at] = steps[..., at] = 0
        for index, first in zip(features.discrete, features.first_category, strict=True):
            effect = torch.from_numpy(values[index])
            self.levels.weight[first + 1 : first + 1 + len(effect), at] = effect
        for path, index in zip(steps, features.numbers, strict=True):
            effect = torch.from_numpy(values[index])
            if at == 0:
                # The number's size gets a direction too, as it may matter only in an interaction.
                path[: len(effect) - 1] = path[0] * NUMBER_REACH / (len(effect) - 1)
            path[: len(effect) - 1, at], path[-1, at] = effect.diff(), (effect[0] + effect[-1]) / 2

    def key_bias(self, answers: Tensor) -> Tensor:
        """A soft mask, added to each key's attention logit: (rows, questions).

        It turns attention away from unanswered questions, so each of a few answers weighs more
        than each of many. That is how they should count: alone, an answer is also a proxy for
        the unanswered ones that are correlated with it.
        """
        known = (~answers[:, self.features.discrete].isnan()).float()
        groups = (known[:, self.choices :] @ self.membership.T).clamp(max=1)
        answered = torch.cat([self.features.known(answers), known[:, : self.choices], groups], 1)
        return (answered - 1) * (0.0 if self.paper else UNANSWERED_PENALTY)
