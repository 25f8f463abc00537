"""What a kernel may use, from the tables of targets. One source serves them all, so the smallest of each counts.

What differs in kind is left to the preprocessor (the wave's size, the matrix instructions) and to the plan (how many
compute units there are to fill).
"""

from aotpack.targets import all_targets

REGISTERS = 1 << (min(target.registers for target in all_targets()) - 1).bit_length()  # NVIDIA's 255 counts as 256
SHARED_BYTES = 1024 * min(target.shared_kib for target in all_targets())
# With this much, two blocks fit where one could take all of an AMD card's.
USUAL_SHARED_BYTES = 1024 * min(target.shared_kib for target in all_targets() if target.vendor == "amd") // 2
