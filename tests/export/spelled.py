"""Columns as people write them, and a model of each."""

import numpy as np
import pandas as pd

from logitkit import train

WRITTEN_DATES = [
    ["31/01/2024", "1/2/2024", "05/11/2023 9:30", "13/06/2022 17:05:59", None],
    ["1/31/2024 12:15 AM", "2/1/2024 12:15 PM", "11/5/2023 9:30:10 pm", "6/13/99"],
    ["31.01.2024", "01.02.2024", "29.02.2020"],
    ["2024/01/31", "2024/2/1 08:00", "2021/12/25"],
    ["31-Jan-2024", "5 October 2023", "Aug 7, 2022", "Sept 30, 2021 4:00 PM", "01-Mar-68"],
    ["Dec-2011", "May 2013", "2015-08"],
    ["2024-01-31T23:30:00-05:00", "2023-06-01T01:15:00.25+05:30", "2022-03-04T10:00:00Z"],
    ["20200131", "20210630", "20231201"],
]


def model_of(cells, **options):
    """A linear model of one column, `x`, whose every distinct cell has its own rate."""
    x = np.repeat(np.array(cells, dtype=object), 20)
    y = np.tile(np.arange(20), len(cells)) < np.repeat(np.linspace(3, 16, len(cells)), 20)
    frame = pd.DataFrame({"x": x, "y": y.astype(int)}).infer_objects()
    return train(frame, "y", C=1, test=frame[::3], **options)
