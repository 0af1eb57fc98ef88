"""What the transforms of categories share: naming values and crosses, and an index of them."""
