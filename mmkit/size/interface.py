"""What other features may use of this one."""

from mmkit.size import drawing, figures, share_figures
from mmkit.size.korean_share import ShareStudy, by_language, share_study
from mmkit.size.optimal import optimal_band
from mmkit.size.study import point_of, size_study
from mmkit.size.tradeoff import Point, SizeCurve, series

__all__ = [
    "Point",
    "ShareStudy",
    "SizeCurve",
    "by_language",
    "drawing",
    "figures",
    "optimal_band",
    "point_of",
    "series",
    "share_figures",
    "share_study",
    "size_study",
]
