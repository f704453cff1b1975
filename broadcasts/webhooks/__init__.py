"""Notes what other programs are to be told. `calling` tells them."""
