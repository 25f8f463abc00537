"""What a package promises its callers: types, shapes, signatures, kernels and video, and their manifest."""
