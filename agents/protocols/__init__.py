"""Both ends of the text protocols that outside engines speak."""
