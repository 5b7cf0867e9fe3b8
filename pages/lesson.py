"""Lesson: why Korean costs more, in six steps. It is the file that `mm lesson` writes."""

from mmkit.ui.lesson.page import lesson_page

lesson_page()
