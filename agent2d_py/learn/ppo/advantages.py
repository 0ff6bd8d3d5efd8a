"""Recursions over time: generalized advantage estimation, and traces of an agent's history."""

import torch
from torch import Tensor

from agent2d_py.learn.ppo.experience import StepEnd, TeamStepBatch

_NEGLIGIBLE_FACTOR = 1e-3  # the precision of the stored observations


def _solve_recurrence(terms: Tensor, factors: Tensor, links: Tensor) -> Tensor:
    """Return the `x` for which `x[row] = terms[row] + factors[row] * x[links[row]]`.

    Each pass doubles the number of summed links (pointer jumping), so no loop runs over rows.
    The sums overwrite `terms`, and omit terms whose weight is below `_NEGLIGIBLE_FACTOR`.
    """
    factors = factors.view(-1, *[1] * (terms.ndim - 1))
    while factors.max() >= _NEGLIGIBLE_FACTOR:
        terms.addcmul_(factors, terms.index_select(0, links))
        factors = factors * factors[links]
        links = links[links]
    return terms


def estimate_advantages(
    steps: TeamStepBatch[Tensor],
    values: Tensor,
    discount: float,
    gae_lambda: float,
    evaluator_weight: float,
) -> Tensor:
    """Return the generalized advantage estimate of each of `steps`, given the critic's `values`.

    What `discount` cuts off in a step is replaced by `evaluator_weight` times the evaluator's value
    at the next kick, plus the rewards until then. So a short horizon still values a good position.
    """
    next_rows = torch.arange(len(values), device=values.device).roll(-1)
    continues = (steps.ends == StepEnd.CONTINUES.value).float()
    is_truncated = steps.ends == StepEnd.TRUNCATED.value
    lacks_kick = steps.kick_values.isnan()
    kick_terms = torch.where(lacks_kick, steps.rewards, steps.kick_values)
    kick_returns = _solve_recurrence(
        torch.where(is_truncated, steps.prior_values, kick_terms), continues * lacks_kick, next_rows
    )
    bootstrap_values = discount * values + (1 - discount) * evaluator_weight * kick_returns
    errors = steps.rewards + continues * bootstrap_values[next_rows] - values
    return _solve_recurrence(
        errors.masked_fill(is_truncated, 0), discount * gae_lambda * continues, next_rows
    )


def compute_history_traces(values: Tensor, previous_rows: Tensor, decay: float) -> Tensor:
    """Return the exponential moving average of the rows of `values` that precede each row.

    `previous_rows` links each row to its predecessor, or is -1. A row's own values are excluded.
    """
    has_predecessor = (previous_rows >= 0).float()
    links = previous_rows.clamp(min=0)
    terms = values.index_select(0, links) * ((1 - decay) * has_predecessor[:, None])
    return _solve_recurrence(terms, decay * has_predecessor, links)
