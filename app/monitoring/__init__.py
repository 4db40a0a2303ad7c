"""How a run tells of itself: progress, its log, alarms, health and metrics."""
