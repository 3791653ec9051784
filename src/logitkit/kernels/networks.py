"""Newton steps for a few softmax rows whose curvature dwarfs everything else.

A row's curvature, for a move u of the classes, is the least over a level c of sum_k p[k] * (u[k] - c)^2. So rows and
classes are the nodes of a network of springs, with a link from each row to each class.
"""

import numpy as np

from logitkit.arrays import Floats, Ints
from logitkit.kernels.compile import allocating_kernel, allocating_part


@allocating_part
def _balance(links: Floats, few_ties: Floats, many_ties: Floats, few: Floats, many: Floats) -> None:
    """Overwrite the pulls `few` and `many` with the a and b at which they balance the slope of

        sum_ij links[j, i] * (a[i] - b[j])^2 / 2 + few_ties . a^2 / 2 + many_ties . b^2 / 2

    Eliminating a node links its neighbours and passes its tie on to them. No curvature is subtracted, so a link may be
    any number of digits stronger than a tie (Grassmann, Taksar and Heyman 1985).
    """
    size = len(few)
    among, totals = np.zeros((size, size)), np.empty(len(many))
    ties = few_ties.copy()
    for j in range(len(many)):
        totals[j] = many_ties[j]
        for i in range(size):
            totals[j] += links[j, i]
        for i in range(size):
            share = links[j, i] / totals[j]
            ties[i] += share * many_ties[j]
            few[i] += share * many[j]
            for other in range(size):
                among[i, other] += share * links[j, other]
    for i in range(size):
        among[i, i] = ties[i]
        for other in range(i + 1, size):
            among[i, i] += among[i, other]
        for other in range(i + 1, size):
            share = among[i, other] / among[i, i]
            ties[other] += share * ties[i]
            few[other] += share * few[i]
            for third in range(other + 1, size):
                among[other, third] += share * among[i, third]
    for i in range(size - 1, -1, -1):
        for other in range(i + 1, size):
            few[i] += among[i, other] * few[other]
        few[i] /= among[i, i]
    for j in range(len(many)):
        for i in range(size):
            many[j] += links[j, i] * few[i]
        many[j] /= totals[j]


@allocating_kernel
def balance_each(edges: Ints, links: Floats, ties: Floats, pulls: Floats) -> None:
    """Overwrite each network's line of `pulls` on the classes with their moves. Its rows lie between two `edges`."""
    for network in range(len(pulls)):
        own = links[edges[network] : edges[network + 1]]
        free, levels = np.zeros(len(own)), np.zeros(len(own))
        if len(own) <= links.shape[1]:
            _balance(own.T.copy(), free, ties[network], levels, pulls[network])
        else:
            _balance(own, ties[network], free, pulls[network], levels)
