"""Background work in worker processes: progress, cancel and the queue."""
