"""Trainers, optimisers, schedules, and the loop that runs them."""
