"""What other features may use of this one."""

from mmkit.size import figures
from mmkit.size.study import point_of, size_study
from mmkit.size.tradeoff import Point, SizeCurve, series

__all__ = ["Point", "SizeCurve", "figures", "point_of", "series", "size_study"]
