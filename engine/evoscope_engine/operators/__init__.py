"""Selection, variation and survival: the components that breed one generation from another."""
