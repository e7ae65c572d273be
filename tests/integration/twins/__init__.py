"""Two copies of one DNS on a real API server: the collection shapes and holds one, and never sees its twin."""
