"""From a file to a saved model: read it, give each column a role, encode it, fit, save and score."""
