"""What other features may use of this one."""

from mmkit.decide import figures
from mmkit.decide.rule import Decision

__all__ = ["Decision", "figures"]
