"""Bootstrap the share of a portfolio that makes its variance least."""

import numpy as np

import cvaudit

COVARIANCE = np.array([[1.0, 0.5], [0.5, 1.25]])
rng = np.random.default_rng(0)


def safest_share(covariance):
    """The share to put in the first of two assets."""
    (first, both), (_, second) = covariance
    return (second - both) / (first + second - 2 * both)


def weight(returns):
    return safest_share(np.cov(returns, rowvar=False))


def hundred_days():
    return rng.multivariate_normal([0, 0], COVARIANCE, size=100, method="cholesky")


estimate = cvaudit.bootstrap(weight, hundred_days())

# Only a simulation can draw new samples, which is what the bootstrap stands in for.
true_weight = safest_share(COVARIANCE)
true_spread = np.std([weight(hundred_days()) for _ in range(1000)])

print(estimate)
print(f"The true weight is {true_weight:.2f}.")
print(f"Standard error from resampling the one sample: {estimate.standard_error:.3f}")
print(f"Standard deviation over 1,000 new samples: {true_spread:.3f}")
print("One sample is enough to say how much a statistic varies, with no formula for it.")
