// Exponentials.
