"""What other features may use of this one."""

from mmkit.languages import figures
from mmkit.languages.parallel_text import ENGLISH, usual_text
from mmkit.languages.parity import Parity

__all__ = ["ENGLISH", "Parity", "figures", "usual_text"]
