"""What the commands return: frozen dataclasses whose fields are the keys of `--json`."""

from desilt.results.auto import Cycle, Decision
from desilt.results.diagnosis import Diagnosis, Prediction
from desilt.results.health import Health, PartitionHealth, TableHealth
from desilt.results.maintenance import (
    Analysis,
    Compaction,
    Demo,
    Ingestion,
    Plan,
    TaskReport,
    Undo,
    Vacuum,
)
from desilt.results.savings import Savings, TableSavings
from desilt.results.statements import (
    Detail,
    History,
    Layout,
    Manifests,
    Properties,
    Script,
    Statement,
)

__all__ = [
    "Analysis",
    "Compaction",
    "Cycle",
    "Decision",
    "Demo",
    "Detail",
    "Diagnosis",
    "Health",
    "History",
    "Ingestion",
    "Layout",
    "Manifests",
    "PartitionHealth",
    "Plan",
    "Prediction",
    "Properties",
    "Savings",
    "Script",
    "Statement",
    "TableHealth",
    "TableSavings",
    "TaskReport",
    "Undo",
    "Vacuum",
]
