"""Models that call a patient from several wells. Only training needs scikit-learn."""
