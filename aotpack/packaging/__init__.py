"""What goes into a package: the bundle, the host project, the sources, and the folder that holds them."""
