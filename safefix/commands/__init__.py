"""The one place that orders the stages."""
