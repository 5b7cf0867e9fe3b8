"""What other features may use of this one."""

from mmkit.race import figures
from mmkit.race.outcome import BUDGET_FLAGS, Budget, Entrant, Race, beats
from mmkit.race.running import check_terms, lost_text, race
from mmkit.race.text import take_sample

__all__ = [
    "BUDGET_FLAGS",
    "Budget",
    "Entrant",
    "Race",
    "beats",
    "check_terms",
    "figures",
    "lost_text",
    "race",
    "take_sample",
]
