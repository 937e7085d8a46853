"""The tracer, and the tools with which a library's rules say what an operation did."""

from cvaudit.tables.containers import as_frame
from cvaudit.trace.choosing import choose, picked, ranked, summarised
from cvaudit.trace.columns import (
    combine,
    exact,
    learn,
    learn_and_apply,
    moved,
    offset,
    side_by_side,
    window,
    within_rows,
)
from cvaudit.trace.containers import yielded
from cvaudit.trace.judging import (
    as_features,
    as_predictions,
    by_hand,
    covers,
    is_label,
    judged_among,
    note_value,
    record,
    report,
    score,
    scores_in,
    value_of,
)
from cvaudit.trace.lineage import (
    NOTHING,
    WIDE,
    Data,
    Influence,
    Lineage,
    Origin,
    Step,
    join,
    selecting,
    statistic,
)
from cvaudit.trace.operation import FEWEST_ROWS, Operation, Rules
from cvaudit.trace.recovery import YIELDS, Callbacks, by_content, by_index, by_name
from cvaudit.trace.rows import (
    EQUALITY,
    POINTERS,
    POSITIONS,
    derived,
    drawn,
    inheriting,
    settle,
    stack_rows,
    take_columns,
    take_rows,
    windows_of,
    with_row_step,
)
from cvaudit.trace.scores import Model, Prediction, Score, Trial
from cvaudit.trace.summaries import handed_back, of_the_past, summary, summary_source
from cvaudit.trace.unknown import carried
from cvaudit.trace.unknown import follow as follow_unknown
from cvaudit.trace.values import (
    as_numpy,
    digest,
    is_array,
    is_pandas,
    library_of,
    names_of,
    same_rows,
    shape_of,
    width_of,
)
