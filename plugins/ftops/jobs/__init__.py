"""A job in, a result out: open the input, fit, apply, commit."""
