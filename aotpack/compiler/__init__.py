"""From specs to kernel.cpp. translating.py runs the front ends, the passes of passes.py, and codegen."""
