"""From a matrix and its hosts to a plan. Nothing is pulled or built here."""
