"""Problems that are solved on the spot, so that they need no download."""
