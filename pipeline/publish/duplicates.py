"""Labelling near-duplicate kernels, by MinHash over the runs of three words in their code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

_BUCKETS = 64
_NEARLY_THE_SAME = 0.8
_KERNELS_AT_ONCE = 500

Signature = NDArray[np.uint32]


def signatures_of(kernels: pa.Table) -> dict[str, Signature]:
    """For each `kernel_id`, the smallest hash that falls in each bucket; 0 where none does."""
    found: dict[str, Signature] = {}
    for frame in pl.DataFrame(kernels).iter_slices(_KERNELS_AT_ONCE):
        word = pl.col("word")
        code = pl.col("source").str.replace_all(r"(?m)(?:# |//).*$", "")
        smallest = (
            frame.lazy()
            .select(pl.int_range(pl.len()).alias("row"), word=code.str.extract_all(r"[A-Za-z0-9_]+"))
            .explode("word")
            .with_columns(word.hash(0))
            .select("row", hash=pl.struct(a=word, b=word.shift(1), c=word.shift(2)).hash(0))
            .filter(pl.col("row") == pl.col("row").shift(2))
            .group_by("row", bucket=pl.col("hash") % _BUCKETS)
            .agg((pl.col("hash").min() // 2**32).cast(pl.UInt32))
            .collect()
        )
        matrix = np.zeros((frame.height, _BUCKETS), np.uint32)
        matrix[smallest["row"].to_numpy(), smallest["bucket"].to_numpy()] = smallest["hash"].to_numpy()
        found |= dict(zip(frame["kernel_id"], matrix, strict=True))
    return found


def groups_among(kernel_ids: Iterable[str], signatures: Mapping[str, Signature]) -> dict[str, str]:
    """Maps each kernel that has a near duplicate to the first id in its group."""
    ids = sorted(set(kernel_ids))
    leaders = np.zeros((len(ids), _BUCKETS), np.uint32)
    members: defaultdict[int, list[str]] = defaultdict(list)
    for kernel_id in ids:
        own, known = signatures[kernel_id], leaders[: len(members)]
        shared = ((known == own) & (own > 0)).sum(1) / np.maximum(((known | own) > 0).sum(1), 1)
        if len(members) and shared.max() >= _NEARLY_THE_SAME:
            members[int(shared.argmax())].append(kernel_id)
        else:
            leaders[len(members)] = own
            members[len(members)].append(kernel_id)
    return {kernel_id: group[0] for group in members.values() if len(group) > 1 for kernel_id in group}
