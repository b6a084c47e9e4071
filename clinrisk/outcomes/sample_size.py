"""Riley's minimum sample size for developing a prediction model (BMJ 2020;368:m441)."""

import itertools
import math

SHRINKAGE = 0.9
MARGIN = 0.05
# Riley's suggestion for when nothing is known of how well the model will do.
EXPLAINED_SHARE = 0.15


def rows_for_binary(parameters: int, prevalence: float, r_squared: float | None = None) -> int:
    """Rows needed for little overfitting, little optimism and a precise overall risk.

    `r_squared` is the expected Cox-Snell R².
    """
    null = prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)
    highest = 1 - math.exp(2 * null)
    r_squared = r_squared or EXPLAINED_SHARE * highest

    def rows_for(shrinkage: float) -> float:
        return parameters / ((shrinkage - 1) * math.log(1 - r_squared / shrinkage))

    optimism = rows_for(r_squared / (r_squared + MARGIN * highest))
    overall_risk = (1.96 / MARGIN) ** 2 * prevalence * (1 - prevalence)
    return math.ceil(max(rows_for(SHRINKAGE), optimism, overall_risk))


def rows_for_score(parameters: int) -> int:
    """Rows needed for little overfitting, little optimism in R² and a precise residual spread."""

    def shrinkage(rows: int) -> float:
        """Copas's estimate, from the apparent R² that this many rows would give."""
        apparent = (EXPLAINED_SHARE * (rows - parameters - 1) + parameters) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(1 - apparent))

    others = math.ceil(max(234 + parameters, 1 + parameters * (1 - EXPLAINED_SHARE) / MARGIN))
    return next(rows for rows in itertools.count(others) if shrinkage(rows) >= SHRINKAGE)
