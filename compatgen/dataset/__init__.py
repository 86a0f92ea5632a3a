"""The model and its queries.

>>> from compatgen.dataset import Dataset, query, select
>>> query("CUSPARSE_SPMV_ALG_DEFAULT", select(Dataset(), cuda="11.2")).spelling
'CUSPARSE_MV_ALG_DEFAULT'
"""

from compatgen.dataset.answers import Answer, query
from compatgen.dataset.catalog import Dataset
from compatgen.dataset.changes import Diff, diff
from compatgen.dataset.release_table import Row, releases
from compatgen.dataset.selection import Selection, select

__all__ = ["Answer", "Dataset", "Diff", "Row", "Selection", "diff", "query", "releases", "select"]
