"""Settings for the schedules, and the files that hold them. `aotpack.tuner` finds them, and `save` applies them."""
