"""How sure one can be of a rate, for A/B tests and control groups alike."""

import math

Z = 1.96  # for 95% confidence
Z_OF_POWER = 0.84  # a real difference is found in four comparisons of five


def wilson_interval(share: float, people: int) -> tuple[float, float]:
    """The range of the true rate, which holds even with few hits."""
    weight = Z**2 / people
    middle = (share + weight / 2) / (1 + weight)
    reach = Z * math.sqrt((share * (1 - share) + weight / 4) / people) / (1 + weight)
    return middle - reach, middle + reach
