"""Goals in English: reading them and writing them."""
