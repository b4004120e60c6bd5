"""The queue and each group's life: events in, effects out, time passed in."""
