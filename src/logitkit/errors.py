"""The errors and warnings that users may want to catch."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and says what to do."""


class SeparationError(InputError):
    """Some terms separate the classes, so they have no finite estimate.

    Examples
    --------
    >>> import pandas as pd
    >>> from logitkit import SeparationError, infer
    >>> try:
    ...     infer("y ~ dose", pd.DataFrame({"dose": [1, 2, 3, 4], "y": [0, 0, 1, 1]}))
    ... except SeparationError as error:
    ...     print("dose" in str(error))
    True
    """


class SeparationWarning(UserWarning):
    """Unpenalised columns separate the classes: the model classifies, but its coefficients have no finite optimum.

    Examples
    --------
    >>> import warnings
    >>> from logitkit import LogisticRegression
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = LogisticRegression(penalty=None).fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    >>> caught[0].category.__name__, model.converged_
    ('SeparationWarning', False)
    """
