"""`spectide doctor`: checks that change nothing, each finding with its remedy."""
