"""`aotpack tune`. Python makes and compiles the candidates, and runtime/tuner/ searches among them."""
