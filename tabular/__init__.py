"""The sidecar: clinical tables, splits, classical models, fusion and statistics. Needs neither torch nor MONAI."""

from tabular.cohort import Cohort, read_cohort
from tabular.errors import Problem, TableError
from tabular.models.boosting import Boosting
from tabular.models.elastic_net import ElasticNet
from tabular.models.encoder import FeatureEncoder
from tabular.models.forest import Forest
from tabular.models.fusion import Fusion
from tabular.sidecar import Sidecar
from tabular.splits import Partition, Splits
from tabular.stats.metrics import Scorer
from tabular.storage import load_sidecar, save_sidecar
from tabular.tables.sheet import Sheet
from tabular.task import Fall, Outcome, Task, define_task
from tabular.validation import validate

__all__ = [
    "Boosting",
    "Cohort",
    "ElasticNet",
    "Fall",
    "FeatureEncoder",
    "Forest",
    "Fusion",
    "Outcome",
    "Partition",
    "Problem",
    "Scorer",
    "Sheet",
    "Sidecar",
    "Splits",
    "TableError",
    "Task",
    "define_task",
    "load_sidecar",
    "read_cohort",
    "save_sidecar",
    "validate",
]
