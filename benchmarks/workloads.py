"""The problems of the race, and the objective that judges every entrant.

Objective: mean log-loss + strength * (l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|_2^2),
with a free intercept. In scikit-learn's terms, strength = 1 / (C * n_rows).
"""

import gzip
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.signal import lfilter
from scipy.special import expit, logsumexp

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian: dataset-fashion-mnist
DATA = Path(os.environ.get("LOGITKIT_DATA", "../shared/data"))  # public files, which are not in the repository


@dataclass
class Problem:
    X: object
    y: np.ndarray
    strengths: np.ndarray  # one value, or a decreasing path
    l1_ratio: float = 0.0
    target: float = 1e-6  # relative distance from the optimal objective that counts as solved
    frame: object = None  # the same columns as a DataFrame, categories not yet one-hot coded
    bounds: tuple | None = None  # on every coefficient
    group_size: int = 1  # the L1 part is sqrt(size) times the norm of each run of this many columns

    @property
    def Cs(self):
        return 1 / (self.strengths * len(self.y))

    @property
    def is_path(self):
        return len(self.strengths) > 1

    @property
    def is_binary(self):
        return self.y.max() == 1

    def objectives(self, fits):
        """The objective of each (coef, intercept), one per strength."""
        return np.array([self._objective(*fit, s) for fit, s in zip(fits, self.strengths, strict=True)])

    def _objective(self, coef, intercept, strength):
        coef = np.atleast_2d(np.asarray(coef, dtype=float))
        z = self.X @ coef.T + np.ravel(intercept)
        if self.is_binary:
            loss = np.logaddexp(0, z[:, 0]) - self.y * z[:, 0]
        else:
            loss = logsumexp(z, axis=1) - z[np.arange(len(z)), self.y]
        if self.bounds and not np.allclose(coef, np.clip(coef, *self.bounds), rtol=0, atol=1e-9):
            return np.inf
        norms = np.sqrt(self.group_size) * np.linalg.norm(coef.reshape(-1, self.group_size), axis=1)
        penalty = self.l1_ratio * norms.sum() + (1 - self.l1_ratio) / 2 * (coef**2).sum()
        return loss.mean() + strength * penalty


def correlated(rng, n, p, rho):
    """Unit-variance columns whose neighbours correlate by rho."""
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal((n, p)), axis=1)


def labels(rng, score, spread=2.0, shift=-1.0):
    z = (score - score.mean()) / score.std() * spread + shift
    return (rng.random(len(z)) < expit(z)).astype(np.int64)


def at_C(X, y, C=1.0, **rest):
    return Problem(X, y, np.array([1 / (C * len(y))]), **rest)


def l1_max(X, y):
    return np.abs(X.T @ (y - y.mean())).max() / len(y)


def bag_of_words(rng, n, p, words):
    """Tf-idf rows over a Zipf vocabulary, scaled to unit length, and their labels."""
    odds = 1 / np.arange(10, p + 10)
    columns = rng.choice(p, n * words, p=odds / odds.sum()).astype(np.int32)
    X = sparse.csr_matrix((np.ones(n * words), columns, np.arange(n + 1, dtype=np.int32) * words), (n, p))
    X.sum_duplicates()
    X.data *= np.log((1 + n) / (1 + np.bincount(X.indices, minlength=p)))[X.indices] + 1
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
    return X, labels(rng, X @ (rng.standard_normal(p) * (rng.random(p) < 0.05)), spread=5.0)


def small(rng):
    """Wisconsin breast cancer, 569 x 30, standardised, L2."""
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return at_C((X - X.mean(0)) / X.std(0), y)


def tall(rng, n=1_000_000, p=100):
    """1,000,000 x 100, correlated columns, L2."""
    X = correlated(rng, n, p, 0.8)
    return at_C(X, labels(rng, X @ rng.standard_normal(p)))


def unscaled(rng, n=500_000, p=50):
    """500,000 x 50 in raw units: scales from 0.01 to 10,000, means far from zero, L2."""
    X = correlated(rng, n, p, 0.8)
    y = labels(rng, X @ rng.standard_normal(p))
    return at_C((X + rng.uniform(0, 10, p)) * 10 ** rng.uniform(-2, 4, p), y)


def tall_enet(rng, n=200_000, p=200):
    """200,000 x 200, correlated columns, elastic net."""
    X = correlated(rng, n, p, 0.8)
    y = labels(rng, X @ (rng.standard_normal(p) * (rng.random(p) < 0.2)))
    return Problem(X, y, np.array([l1_max(X, y) / 100]), l1_ratio=0.5)


def categorical(rng, n=500_000, levels=(3, 5, 8, 12, 20, 50, 100, 200, 600, 1000)):
    """500,000 rows, 10 numeric and 10 categorical columns (1,998 levels), L2."""
    import pandas as pd

    numbers = correlated(rng, n, 10, 0.5)
    frame = pd.DataFrame(numbers, columns=[f"x{j}" for j in range(10)])
    blocks = [sparse.csr_matrix(numbers)]
    for j, k in enumerate(levels):
        odds = 1 / np.arange(1, k + 1)
        codes = rng.choice(k, n, p=odds / odds.sum())
        frame[f"c{j}"] = pd.Categorical.from_codes(codes, [f"v{i:05}" for i in range(k)])
        blocks.append(sparse.csr_matrix((np.ones(n), codes, np.arange(n + 1)), (n, k)))
    X = sparse.hstack(blocks, format="csr")
    return at_C(X, labels(rng, X @ rng.standard_normal(X.shape[1])), frame=frame)


def sparse_l2(rng, n=200_000, p=100_000):
    """200,000 x 100,000 tf-idf, about 75 entries a row, L2."""
    return at_C(*bag_of_words(rng, n, p, 80), C=10.0)


def sparse_l1(rng, n=200_000, p=100_000):
    """200,000 x 100,000 tf-idf, about 75 entries a row, L1."""
    return at_C(*bag_of_words(rng, n, p, 80), l1_ratio=1.0)


def wide_path(rng, n=500, p=20_000):
    """500 x 20,000, correlated columns, an L1 path of 100 strengths."""
    X = np.asfortranarray(correlated(rng, n, p, 0.6))
    y = labels(rng, X[:, rng.choice(p, 30)] @ rng.standard_normal(30), spread=4.0, shift=0.0)
    return Problem(X, y, l1_max(X, y) * np.geomspace(1, 0.01, 100), l1_ratio=1.0, target=1e-5)


def multinomial(rng, n=20_000):
    """Fashion-MNIST, 20,000 x 784, 10 classes, L2."""

    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)

    rows = rng.permutation(60_000)[:n]
    X = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[rows] / 255
    return at_C(X, read("train-labels-idx1-ubyte.gz", 8)[rows].astype(np.int64), C=0.1, target=1e-4)


def thin(rng):
    """3,000,000 x 14, correlated columns, L2."""
    return tall(rng, 3_000_000, 14)


def square(rng):
    """20,000 x 600, correlated columns, L2."""
    return tall(rng, 20_000, 600)


def wide_l2(rng):
    """500 x 20,000, correlated columns, L2."""
    return tall(rng, 500, 20_000)


def square_path(rng):
    """3,000 x 2,000, correlated columns, an L1 path of 100 strengths."""
    return wide_path(rng, 3_000, 2_000)


def sparse_multinomial(rng, n=30_000, p=30_000, classes=20):
    """30,000 x 30,000 tf-idf, 20 classes, L2."""
    X, _ = bag_of_words(rng, n, p, 80)
    scores = X @ (rng.standard_normal((p, classes)) * (rng.random((p, classes)) < 0.05))
    scores = (scores - scores.mean(0)) / scores.std(0) * 3
    return at_C(X, (scores + rng.gumbel(size=scores.shape)).argmax(1), C=10.0)


def nearly_separated(rng, n=50_000, p=50):
    """50,000 x 50, classes that barely overlap, weak L2."""
    X = correlated(rng, n, p, 0.8)
    return at_C(X, labels(rng, X @ rng.standard_normal(p), spread=300.0), C=1e4)


def a1a(rng):
    """The LIBSVM file a1a.t, 30,956 x 123, sparse, L2."""
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(DATA / "a1a.t")
    return at_C(sparse.csr_matrix(X.toarray()), (y > 0).astype(np.int64))


def messages(vectorizer):
    lines = (DATA / "SMSSpamCollection").read_text(encoding="utf-8").split("\n")
    kinds, texts = zip(*(line.split("\t", 1) for line in lines if "\t" in line), strict=True)
    X = sparse.csr_matrix(vectorizer.fit_transform(texts), dtype=float).sorted_indices()
    return X, (np.array(kinds) == "spam").astype(np.int64)


def sms(rng, **problem):
    """SMS spam, 5,574 messages as tf-idf, L2."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    return at_C(*messages(TfidfVectorizer()), C=10.0, **problem)


def sms_l1(rng):
    """SMS spam, 5,574 messages as tf-idf, L1."""
    return sms(rng, l1_ratio=1.0)


def adult(rng):
    """Adult, 32,561 rows, 6 numeric columns in raw units and 8 categorical ones, L2."""
    import pandas as pd

    table = pd.read_csv(DATA / "adult.data", header=None).add_prefix("c")
    y = table.pop("c14").str.contains(">").to_numpy(np.int64)
    numbers = table.select_dtypes("number").astype(float)
    frame = pd.concat([numbers, table.drop(columns=numbers.columns).astype("category")], axis=1)
    return at_C(sparse.csr_matrix(pd.get_dummies(frame, dtype=float).to_numpy()), y, frame=frame)


def embedded(rng, n, p, classes, normal, upload=np.asarray):
    """X and y. `normal` draws float32 noise of a given shape, in the place to which `upload` takes an array."""
    spectrum = (4 * np.arange(1, p + 1) ** -0.5).astype(np.float32)
    rotation = np.linalg.qr(rng.standard_normal((p, p)))[0].astype(np.float32)
    y = rng.permutation(np.arange(n) % classes)
    centres = rng.standard_normal((classes, p), dtype=np.float32) * np.float32(3.3 / np.sqrt(p))
    return ((normal((n, p)) + upload(centres)[upload(y)]) * upload(spectrum)) @ upload(rotation) + 0.3, y


def embeddings(rng, n=50_000, p=768, classes=100, C=1.0):
    """50,000 x 768 float32 embeddings with a power-law spectrum, 100 classes, L2: a linear probe."""
    X, y = embedded(rng, n, p, classes, partial(rng.standard_normal, dtype=np.float32))
    return at_C(X, y, C, target=1e-4 if classes > 2 else 1e-6)


def thousand_classes(rng):
    """30,000 x 256 embeddings, 1,000 classes, L2."""
    return embeddings(rng, 30_000, 256, 1000)


def wide_embeddings(rng):
    """6,000 x 4,096 embeddings, 2 classes, L2: a probe of a language model's activations."""
    return embeddings(rng, 6000, 4096, 2)


def _topics(rng, n, p, classes, words):
    """As tf-idf, with Zipf's law."""
    from sklearn.feature_extraction.text import TfidfTransformer

    y = rng.integers(0, classes, n)
    columns = (p ** rng.random((n, words))).astype(int) - 1
    columns = np.where(rng.random((n, words)) < 0.1, (columns * 7 + y[:, None] * 131 + 50) % p, columns)
    counts = sparse.csr_matrix((np.ones(n * words), (np.repeat(np.arange(n), words), columns.ravel())), (n, p))
    return TfidfTransformer().fit_transform(counts), y


def topics_l1(rng):
    """5,000 x 5,000 tf-idf, 10 classes, L1 at C = 10."""
    return at_C(*_topics(rng, 5000, 5000, classes=10, words=40), C=10.0, l1_ratio=1.0, target=1e-4)


def reposts_l2(rng, n=6000):
    """6,000 x 8,000 tf-idf, 20 classes, where one row in fifty is a copy with another label; L2 at C = 1,000."""
    X, y = _topics(rng, n, 8000, classes=20, words=15)
    return at_C(X[np.where(rng.random(n) < 0.02, rng.integers(n, size=n), np.arange(n))], y, C=1e3)


def reposts_l1(rng):
    """The same, L1 at C = 30."""
    problem = reposts_l2(rng)
    return at_C(problem.X, problem.y, C=30.0, l1_ratio=1.0, target=1e-4)


def bigrams_l2(rng):
    """5,574 messages as tf-idf of words and pairs, a weak L2."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    return at_C(*messages(TfidfVectorizer(ngram_range=(1, 2))), C=1e4)


def bigrams_l1(rng):
    """5,574 messages as counts of words and pairs, a weak L1."""
    from sklearn.feature_extraction.text import CountVectorizer

    return at_C(*messages(CountVectorizer(ngram_range=(1, 2))), C=100.0, l1_ratio=1.0, target=1e-4)


def sms_hashed(rng):
    """5,574 messages hashed into 1,048,576 columns, of which under 1% are filled, L2."""
    from sklearn.feature_extraction.text import HashingVectorizer

    return at_C(*messages(HashingVectorizer()), C=10.0)


def embeddings_l1(rng):
    """10,000 x 256 embeddings, 100 classes, L1: a sparse probe."""
    return replace(embeddings(rng, 10_000, 256), l1_ratio=1.0)


def sentinels(rng):
    """10,000 x 200, 50 classes, L2, with 999999 for a blank in 30 cells of three columns."""
    problem = embeddings(rng, 10_000, 200, 50)
    X = problem.X.astype(np.float64)
    X[rng.choice(len(X), 30, replace=False), np.arange(30) % 3] = 999_999
    return replace(problem, X=X)


def tall_bounds(rng):
    """`tall`, with no coefficient below zero."""
    return replace(tall(rng), bounds=(0.0, np.inf))


def group_path(rng, n=500, p=20_000, size=5):
    """500 x 20,000, correlated columns in groups of 5, a group-lasso path of 100 strengths."""
    X = np.asfortranarray(correlated(rng, n, p, 0.6))
    used = (rng.choice(p // size, 10, replace=False)[:, None] * size + np.arange(size)).ravel()
    y = labels(rng, X[:, used] @ rng.standard_normal(len(used)), spread=4.0, shift=0.0)
    strongest = np.linalg.norm((X.T @ (y - y.mean())).reshape(-1, size), axis=1).max() / np.sqrt(size) / n
    return Problem(X, y, strongest * np.geomspace(1, 0.01, 100), l1_ratio=1.0, target=1e-5, group_size=size)


MAIN = (small, tall, unscaled, tall_enet, categorical, sparse_l2, sparse_l1, wide_path, multinomial)
BETWEEN = (thin, square, wide_l2, square_path, sparse_multinomial, nearly_separated, a1a, sms, sms_l1, adult)
PROBES = (embeddings, thousand_classes, wide_embeddings, embeddings_l1)
TEXT = (topics_l1, reposts_l2, reposts_l1, bigrams_l2, bigrams_l1, sms_hashed)
WORKLOADS = {make.__name__: make for make in (*MAIN, *BETWEEN, *PROBES, *TEXT, sentinels, tall_bounds, group_path)}
