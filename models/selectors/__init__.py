"""Steps that choose features by how well they tell the classes apart."""
