"""Settings for the schedules, and the files that hold them. `aotpack tune` finds them, and `save` applies them."""
