"""Finding animals by their difference from the empty floor."""
